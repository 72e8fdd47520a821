/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What counting calls needs of arm64. Every architecture defines these names. */
#pragma once

#include "arch_abi.h"
#include "arch_syscalls.h"

static __always_inline __u64 probed_ip(const struct pt_regs *saved)
{
    return saved_register(saved, PLACE_OF(pc));
}

/* A probe lies where the link register still has it. */
static __always_inline __u64 probed_return_addr(const struct pt_regs *saved, __u32 words)
{
    return strip_return_address(saved_register(saved, PLACE_OF(regs[REGISTER_LR])));
}

/* `condition` is that of a conditional branch, where 14 is "always". */
static __always_inline bool jump_is_taken(const struct pt_regs *saved, __u32 condition)
{
    __u32 flags = saved_register(saved, PLACE_OF(pstate));
    __u32 negative = flags >> 31, zero = flags >> 30 & 1, carry = flags >> 29 & 1;
    __u32 overflow = flags >> 28 & 1, at_least = negative ^ overflow ^ 1;
    /* A bit for each even condition. The odd one after it is its opposite. */
    __u32 holds = zero | carry << 1 | negative << 2 | overflow << 3 | (carry & ~zero) << 4 |
                  at_least << 5 | (at_least & ~zero) << 6 | 1 << 7;
    return (holds >> (condition >> 1) ^ condition) & 1;
}
