/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The system calls of arm64, as BPF sees them. Every architecture defines these names. */
#pragma once

#include "maps.h"

/* A new task returns to its program without passing the tracepoint at a system call's end. */
#define CHILD_PASSES_SYSCALL_EXIT 0

enum {
    SYSCALL_MMAP = 222,
    SYSCALL_WAIT4 = 260,
    SYSCALL_WAITID = 95,
    PSTATE_32_BIT = 0x10,
};

#define PLACE_OF(member) offsetof(struct user_pt_regs, member)

static __always_inline bool syscall_forks(__u64 number)
{
    const __u64 clone = 220, clone3 = 435;
    return number == clone || number == clone3;
}

static __always_inline __u64 saved_register(const struct pt_regs *saved, __u32 offset)
{
    __u64 value = 0;
    bpf_probe_read_kernel(&value, sizeof(value), (const void *)saved + offset);
    return value;
}

/* -1 outside one. */
static __always_inline __u64 syscall_number(const struct pt_regs *saved)
{
    return (__s32)saved_register(saved, offsetof(struct pt_regs, syscallno));
}

/* `index` is a constant, from 0. The result takes the place of the first. */
static __always_inline __u64 syscall_argument(const struct pt_regs *saved, int index)
{
    return saved_register(saved, index ? index * sizeof(__u64) : offsetof(struct pt_regs, orig_x0));
}

/* A 32-bit program numbers its system calls otherwise. */
static __always_inline bool syscall_is_native(const struct pt_regs *saved)
{
    return !(saved_register(saved, PLACE_OF(pstate)) & PSTATE_32_BIT);
}
