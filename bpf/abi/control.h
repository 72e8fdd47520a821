/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The maps by which user space steers the BPF programs, and reads their counters. */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

enum {
    MAX_PID = 1 << 22,
    MAX_RINGS = 64,
    CPUS_PER_PACE = 64,
    MAX_PACES = 128,
    MAX_SYMBOL_SIZE = 600,
};

enum target_kind {
    TARGET_NOTHING,
    TARGET_ALL,
    TARGET_PROCESSES, /* those whose bit is set */
    TARGET_THREADS,
    TARGET_CGROUP,
};

/* How the timers of some neighbouring CPUs run; see kernel/pace.h. */
struct pace {
    __u64 timer_period_ns;   /* shorter than the time between samples */
    __u64 catch_up_until_ns; /* every firing before this is a tick */
};

/* Mapped into user space. It is seldom written, so every CPU keeps it in cache. */
struct control {
    __u64 pid_namespace; /* ours, as an address in the kernel */
    __u64 cgroup_id;
    __u64 wake_at_bytes;         /* in a ring */
    __u64 stacks_known_since_ns; /* user space has forgotten the stacks that waiting threads had
                                    before */
    __u32 pid_level;             /* how deep our namespace is nested */
    __u32 cgroup_hierarchy;      /* the number of a v1 hierarchy, or 0 for v2 */
    __u32 label_hierarchy;       /* the v1 hierarchy whose group a record also tells, or 0 */
    __u32 target_kind;
    __u32 follow_forks;
    __u32 armed_pid; /* becomes a target when it executes a program */
    __u32 ring_count, cpus_per_ring;
    __u32 recording;
    __u32 report_all_threads; /* in this pass over the threads, also those that have not run */
    __u32 has_stack_switches; /* user space has described one */
    __u32 active_walkers;     /* a bit for each enum runtime_id, set once user space has seen it */
    __u32 reports_exits;
    __u32 follows_locks;
    __u32 has_clients;
    __u32 served_requests; /* a bit for each enum client_kind */
    __u32 has_thread_contexts;
    __u32 page_size;
    __u64 period_ns; /* between samples */
    struct pace paces[MAX_PACES];
    __u64 lost_spans, lost_markers, lost_client_calls; /* counted by BPF */
};

enum loss_cause {
    LOST_RING_FULL,
    LOST_BUSY, /* another sample on this CPU had the scratch space */
    LOSS_CAUSE_COUNT,
};

/* Kept by each CPU, of the target alone. */
struct cpu_counters {
    __u64 lost[LOSS_CAUSE_COUNT];
    __u64 ticks;      /* kept or lost */
    __u64 late_ns;    /* in which the timer was overdue */
    __u64 overrun_ns; /* in which it could not fire, since a sample was still being taken */
    __u64 skipped_ns; /* in which it fired without running our program */
};

/* One bit for each PID or TID, as our namespace numbers them. */
struct target_bits {
    __u64 words[MAX_PID / 64];
};

struct symbol_request {
    __u64 addr;
    char text[MAX_SYMBOL_SIZE];
};
