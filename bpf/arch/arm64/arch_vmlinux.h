/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel types that differ by architecture; see vmlinux.h. */
#pragma once

#include "uapi.h"

/* As ptrace has fixed them. */
struct user_pt_regs {
    __u64 regs[31], sp, pc, pstate;
};

/* Its later members have moved, but these never have. */
struct pt_regs {
    struct user_pt_regs user_regs;
    __u64 orig_x0;
    __s32 syscallno;
};

struct bpf_perf_event_data {
    struct user_pt_regs regs;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
    void *vdso;
} mm_context_t;

struct thread_struct {
    struct {
        unsigned long tp_value;
    } uw;
};

struct task_struct___futex {
    void *robust_list;
};

struct mm_struct___owned {
    struct task_struct *owner;
};

#pragma clang attribute pop
