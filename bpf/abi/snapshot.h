/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* A thread's user state at a sample: the part of abi.h that the unwinder reads. */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#include "arch_abi.h"

enum snapshot_flag {
    SNAPSHOT_IN_SYSCALL =
        1, /* REGISTER_IP lies just after the instruction that entered the kernel */
    SNAPSHOT_32_BIT = 2,
    SNAPSHOT_OVER_LIMIT = 4,         /* the stack goes on beyond what was copied */
    SNAPSHOT_RING_FULL = 8,          /* some of the copy did not fit into the ring */
    SNAPSHOT_NEW_KIND_OF_STACK = 16, /* user space is woken, since it may learn a switch from it */
};

/*
 * What a runtime knows of a thread, if it runs coroutines on stacks of their own, and its own code
 * on a system stack. All zero in any other thread.
 */
struct runtime_stacks {
    __u64 system_sp;              /* where the thread last left its system stack */
    __u64 stack_start, stack_end; /* of its coroutine; these four are zero if it has none */
    __u64 saved_sp, saved_ip;     /* where the coroutine last left its own stack */
#if ARCH_HAS_LINK_REGISTER
    __u64 saved_link; /* and what that register then held */
#endif
};

enum {
    SNAPSHOT_CODE_SIZE = 64,
};

struct user_snapshot {
    __u64 registers[REGISTER_COUNT];
    __u64 first_stack_top;  /* the stack pointer that the process started with */
    __u64 thread_stack_top; /* no lower than the end of the thread's own stack, if it is on it; or 0
                             */
    __u64 flags;
    __u64 program_key; /* the size of the main program's code */
    struct runtime_stacks runtime_stacks;
    __u8 code[SNAPSHOT_CODE_SIZE]; /* from REGISTER_IP on; zeros if they could not be read */
};

enum {
    MAX_HIJACKED_RETURNS = 64, /* the kernel's own limit */
};

/* A uretprobe has replaced the return address in that slot of the stack. */
struct hijacked_return {
    __u64 slot_addr, return_addr;
};

/* What another tracer's uprobes have changed in a thread. */
struct uprobe_state {
    /* The instruction at probed_addr is being stepped as a copy at step_addr; or that is 0. */
    __u64 step_addr, probed_addr;
    /* The thread is in the kernel, and a breakpoint ends or starts at REGISTER_IP. */
    __u16 follows_breakpoint, is_at_breakpoint;
    __u32 return_count;
    struct hijacked_return last_returned;                 /* zero before Linux 6.13 */
    struct hijacked_return returns[MAX_HIJACKED_RETURNS]; /* the newest first */
};
