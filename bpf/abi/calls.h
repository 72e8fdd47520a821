/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The maps in which native calls are counted. */
#pragma once

#include "abi/control.h"

enum {
    MAX_COUNTED = 1 << 16, /* functions, system calls and USDT probes together */
    MAX_EDGES = 1 << 17,   /* of the living threads together */
    MAX_SYSCALLS = 1024,
    MAX_RETURN_WORDS = 1 << 10,
};

enum call_probe_kind {
    PROBE_AT_ENTRY,
    PROBE_IN_CALLER, /* a USDT probe or a system call, whose caller is the code around it */
    PROBE_AT_LOOP,   /* a jump to the function's own start; plus the architecture's condition */
};

/* A probe's cookie. */
union call_probe {
    __u32 cookie;
    struct {
        __u32 counted : 16;
        __u32 return_words : 10; /* from the stack pointer to the return address */
        __u32 kind : 6;
    };
};

/* One thread's calls of one function from one place. It has no padding. */
struct edge_key {
    __u64 caller_addr;
    __u32 counted;
    __u32 tid;
    __u32 thread_start_ns; /* its low half */
    __u32 exec_count;
};

/* Only its own thread writes it. */
struct edge_count {
    __u64 count;
    __u64 count_before_epoch;
    __u64 next_sample; /* the count at which a stack is due */
    __u32 epoch;
    __u32 pid;
    __u32 is_announced; /* user space has had a record of it in this epoch */
    __u32 is_looping;   /* its next hit is no call */
};

/* Under --paused, programs start and stop their own recording. */
enum call_admission {
    ADMIT_NONE,
    ADMIT_ALL,
    ADMIT_STARTED,
};

struct call_settings {
    __u32 is_on;
    __u32 admission;
    __u32 epoch;                  /* a new one begins the sampling anew */
    __u32 syscalls[MAX_SYSCALLS]; /* by number: what it is counted as, plus 1; or 0 */
    __u64 unplaced[MAX_COUNTED];  /* calls for whose edge the map had no room */
    struct target_bits started;   /* by PID */
};
