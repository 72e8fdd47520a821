/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel types that differ by architecture; see vmlinux.h. */
#pragma once

#include "uapi.h"

/* As ptrace has fixed them. */
struct pt_regs {
    unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
    unsigned long orig_ax, ip, cs, flags, sp, ss;
};

struct bpf_perf_event_data {
    struct pt_regs regs;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
    __u64 ctx_id;
} mm_context_t;

struct thread_struct {
    unsigned long fsbase;
};

#pragma clang attribute pop
