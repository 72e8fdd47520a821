/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The maps that steer every program. Each mode is an object of its own, loaded only when asked for.
 * User space makes maps of one name into one map, except that per-CPU arrays stay with their
 * object.
 */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "abi/records.h"

#define DEFINE_ONE_VALUE(name, kind, flags, value_type) \
    struct {                                            \
        __uint(type, kind);                             \
        __uint(map_flags, flags);                       \
        __uint(max_entries, 1);                         \
        __uint(key_size, sizeof(__u32));                \
        __uint(value_size, sizeof(value_type));         \
    } name SEC(".maps")

#define DEFINE_MAPPED(name, type) DEFINE_ONE_VALUE(name, BPF_MAP_TYPE_ARRAY, BPF_F_MMAPABLE, type)
#define DEFINE_PER_CPU(name, type) DEFINE_ONE_VALUE(name, BPF_MAP_TYPE_PERCPU_ARRAY, 0, type)

DEFINE_MAPPED(control_map, struct control);
DEFINE_MAPPED(target_map, struct target_bits);

static __always_inline void *only_value(void *map)
{
    __u32 zero = 0;
    return bpf_map_lookup_elem(map, &zero);
}
