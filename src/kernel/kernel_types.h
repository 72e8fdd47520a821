/*
 * The running kernel's types. libbpf searches all of them for each struct that a program uses,
 * which would be a quarter of start-up, so it is given only those that can match.
 */
#pragma once

#include <stddef.h>

struct bpf_object;
struct btf;

#define KERNEL_TYPES_PATH "/sys/kernel/btf/vmlinux"

/* NULL with errno set. Free it with btf__free. */
struct btf *kernel_types_load(void);
/* Writes the BTF of the structs and members whose names any of the objects has too. Returns 0 or
 * a negative errno. */
int kernel_types_write_used(const struct btf *kernel, struct bpf_object *const *objects,
                            size_t count, int fd);
