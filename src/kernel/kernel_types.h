/* The running kernel's types, from its BTF. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/scope.h"

struct btf_type;
struct kernel_types;

#define KERNEL_TYPES_PATH "/sys/kernel/btf/vmlinux"

/* NULL with errno set. */
struct kernel_types *kernel_types_load(void);
void kernel_types_free(struct kernel_types *types);
DEFINE_FREEP(kernel_types)

/* Ids count from 1. NULL past the last. */
const struct btf_type *kernel_types_at(const struct kernel_types *types, uint32_t id);
const char *kernel_types_name(const struct kernel_types *types, uint32_t name_offset);

bool kernel_types_has_function(const struct kernel_types *types, const char *name);
bool kernel_types_has_tracepoint(const struct kernel_types *types, const char *name);
