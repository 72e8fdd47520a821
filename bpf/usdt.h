/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* For a program in SEC("uprobe"): which probe was hit, and the arguments of a USDT probe. */
#pragma once

#include "maps.h"

#include "abi/probes.h"

/* Entry 0 has no arguments. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, MAX_USDT_SPECS);
    __type(key, __u32);
    __type(value, struct usdt_spec);
} usdt_specs SEC(".maps");

/* The cookie of the struct probe_site. The upper half of the kernel's cookie is its spec. */
static __always_inline __u32 probe_cookie(struct pt_regs *ctx)
{
    return (__u32)bpf_get_attach_cookie(ctx);
}

static __always_inline __u64 register_at(struct pt_regs *ctx, __u16 offset)
{
    __u64 value = 0;
    if (offset != NO_REGISTER)
        bpf_probe_read_kernel(&value, sizeof(value), (void *)ctx + offset);
    return value;
}

/* Extends the argument to 64 bits. Gives false and 0 if there is none, or it cannot be read. */
static __always_inline bool usdt_argument(struct pt_regs *ctx, __u32 index, __u64 *value)
{
    __u32 id = bpf_get_attach_cookie(ctx) >> 32;
    const struct usdt_spec *spec = bpf_map_lookup_elem(&usdt_specs, &id);
    *value = 0;
    if (!spec || index >= MAX_USDT_ARGUMENTS || spec->arguments[index].place == USDT_UNREADABLE)
        return false;
    const struct usdt_argument *argument = &spec->arguments[index];
    __u64 bits = register_at(ctx, argument->base) +
                 (register_at(ctx, argument->index) << argument->scale_bits) + argument->offset;
    __u32 size = (argument->size - 1) % sizeof(bits) + 1;
    if (argument->place == USDT_MEMORY && bpf_probe_read_user(&bits, size, (void *)bits))
        return false;
    __u32 unused_bits = 64 - 8 * size;
    bits <<= unused_bits;
    *value = argument->is_signed ? (__u64)((__s64)bits >> unused_bits) : bits >> unused_bits;
    return true;
}
