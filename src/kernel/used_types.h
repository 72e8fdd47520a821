/*
 * The kernel's types that some BPF objects use. libbpf searches all of the kernel's for each struct
 * that a program uses, which would be a quarter of start-up, so it is given only these.
 */
#pragma once

#include <stddef.h>

#include "kernel/kernel_types.h"

struct bpf_object;

/* Writes the BTF of the structs and members whose names any of the objects has too. Returns 0 or
 * a negative errno. */
int used_types_write(const struct kernel_types *kernel, struct bpf_object *const *objects,
                     size_t count, int fd);
