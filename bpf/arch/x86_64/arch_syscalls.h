/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The system calls of x86-64, as BPF sees them. Every architecture defines these names. */
#pragma once

#include "maps.h"

/* A new task's first act is to return from the call that made it, past that tracepoint. */
#define CHILD_PASSES_SYSCALL_EXIT 1

enum {
    SYSCALL_MMAP = 9,
    SYSCALL_WAIT4 = 61,
    SYSCALL_WAITID = 247,
};

static __always_inline bool syscall_forks(__u64 number)
{
    const __u64 clone = 56, fork = 57, vfork = 58, clone3 = 435;
    return number == clone || number == fork || number == vfork || number == clone3;
}

static __always_inline __u64 saved_register(const struct pt_regs *saved, __u32 offset)
{
    __u64 value = 0;
    bpf_probe_read_kernel(&value, sizeof(value), (const void *)saved + offset);
    return value;
}

static __always_inline __u64 syscall_number(const struct pt_regs *saved)
{
    return saved_register(saved, offsetof(struct pt_regs, orig_ax));
}

/* `index` is a constant, from 0. */
static __always_inline __u64 syscall_argument(const struct pt_regs *saved, int index)
{
    return saved_register(saved, index == 0   ? offsetof(struct pt_regs, di)
                                 : index == 1 ? offsetof(struct pt_regs, si)
                                 : index == 2 ? offsetof(struct pt_regs, dx)
                                 : index == 3 ? offsetof(struct pt_regs, r10)
                                 : index == 4 ? offsetof(struct pt_regs, r8)
                                              : offsetof(struct pt_regs, r9));
}

/* A 32-bit program numbers its system calls otherwise. */
static __always_inline bool syscall_is_native(const struct pt_regs *saved)
{
    const __u16 user_code_segment_32 = 0x23;
    return (__u16)saved_register(saved, offsetof(struct pt_regs, cs)) != user_code_segment_32;
}
