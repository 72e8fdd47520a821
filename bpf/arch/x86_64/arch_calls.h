/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What counting calls needs of x86-64. Every architecture defines these names. */
#pragma once

#include "arch_syscalls.h"

static __always_inline __u64 probed_ip(const struct pt_regs *saved)
{
    return saved_register(saved, offsetof(struct pt_regs, ip));
}

/* Or 0. */
static __always_inline __u64 probed_return_addr(const struct pt_regs *saved, __u32 words)
{
    __u64 addr = 0, sp = saved_register(saved, offsetof(struct pt_regs, sp));
    bpf_probe_read_user(&addr, sizeof(addr), (void *)(sp + words * sizeof(addr)));
    return addr;
}

/* `condition` is the low four bits of a conditional jump's opcode, or 16 for "always". */
static __always_inline bool jump_is_taken(const struct pt_regs *saved, __u32 condition)
{
    __u64 flags = saved_register(saved, offsetof(struct pt_regs, flags));
    __u32 carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
    __u32 sign = flags >> 7 & 1, overflow = flags >> 11 & 1, less = sign ^ overflow;
    /* A bit for each even condition. The odd one after it is its opposite. */
    __u32 holds = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 |
                  parity << 5 | less << 6 | (less | zero) << 7 | 1 << 8;
    return (holds >> (condition >> 1) ^ condition) & 1;
}
