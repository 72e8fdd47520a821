/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* All that the BPF programs and user space share. */
#pragma once

#include "abi/snapshot.h"

enum {
    MAX_PID = 1 << 22,
    MAX_RINGS = 64,
    CPUS_PER_PACE = 64,
    MAX_PACES = 128,
    MAX_KERNEL_FRAMES = 127,
    MAX_SYMBOL_SIZE = 600,
    TASK_NAME_SIZE = 16,
    STACK_CHUNK_SIZE = 28 * 1024,
    MAX_STACK_SIZE = 37 * STACK_CHUNK_SIZE, /* just over 1 MiB */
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
    __u32 has_python;         /* user space has named an interpreter */
    __u32 reports_exits;
    __u64 period_ns; /* between samples */
    struct pace paces[MAX_PACES];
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

/*
 * A sample is any number of parts, then the sample record, all with one stream and time.
 * Every other record stands alone.
 */
enum record_type {
    RECORD_SAMPLE,
    RECORD_EXEC,
    RECORD_PYTHON_PIECE, /* a struct python_piece */
    RECORD_EXIT,
    RECORD_OWN_PID,
    RECORD_FIRST_PART = 0x100,
    RECORD_STACK_PART = RECORD_FIRST_PART,
    RECORD_UPROBE_PART,
    RECORD_PYTHON_PART, /* a struct python_part */
};

struct record_header {
    __u32 type;
    __u32 stream; /* the CPU and the sample_source: what cannot interrupt itself */
    __u64 time_ns;
};

/* A process is its PID, its start and the number of programs that it has executed. */
struct process_id {
    __u64 start_ns;
    __u32 exec_count;
    __u32 own_pid; /* in its own namespace, which names its perf map */
    __u64 first_stack_top;
    __u32 pid;
    __u32 tid;
};

struct exec_record {
    struct record_header header;
    struct process_id id;
    __u64 cgroup_id, v1_cgroup_id;
    __u64 is_first; /* of this file, in this root and cgroup */
};

/* The CPU time of a thread that ends. */
struct exit_record {
    struct record_header header;
    __u64 start_ns; /* of its process */
    __u64 run_ns;
    __u64 reaped_threads_ns; /* of the process's threads that are gone */
    __u32 pid, tid;
    __u64 is_last; /* of its process */
};

/* A target in a container has forked. It may end unsampled, and its child needs its perf map. */
struct own_pid_record {
    struct record_header header;
    __u32 pid, own_pid;
};

struct stack_part {
    struct record_header header;
    __u64 start_addr;
    __u8 bytes[STACK_CHUNK_SIZE]; /* sent only as far as it is used */
};

/* Sent for a thread that has met a uprobe. */
struct uprobe_part {
    struct record_header header;
    struct uprobe_state state; /* sent only as far as it is used */
};

enum sample_source {
    SOURCE_TICK,
    SOURCE_THREAD, /* a look at a thread, for wall time */
    SOURCE_MEMORY,
    SOURCE_NETWORK,
    SOURCE_COUNT,
};

enum thread_state {
    THREAD_RUNNING,
    THREAD_RUNNABLE,
    THREAD_SLEEPING,
    THREAD_DISK,
    THREAD_EXITED,
};

/* The scheduler's totals over the thread's life. */
struct thread_times {
    __u64 run_ns, delay_ns;
    __u64 sleep_count;
    __u64 unchanged_until_ns; /* the last look that found it as the previous record did */
    __u64 state;
};

enum sample_flag {
    SAMPLE_HAS_USER_STACK = 1,
    SAMPLE_WITHOUT_STACKS = 2, /* only the thread's times */
    SAMPLE_SAME_STACKS = 4,    /* as in the thread's previous record */
};

struct sample_record {
    struct record_header header;
    struct process_id id;
    __u64 thread_start_ns;
    __u64 cgroup_id, v1_cgroup_id;
    char process_name[TASK_NAME_SIZE], thread_name[TASK_NAME_SIZE];
    union {
        __u64 bytes[2]; /* growth and peak; or sent and received */
        struct thread_times times;
        __s64 tick_shift_ns; /* to add to a tick's time, for even spacing */
    };
    struct user_snapshot user;
    __u16 source;
    __u16 flags;
    __u32 kernel_depth;
    __u64 kernel_addrs[MAX_KERNEL_FRAMES]; /* leaf first; sent only as far as it is used */
};

_Static_assert(sizeof(struct record_header) == 16, "both sides lay out the header alike");
_Static_assert(sizeof(struct stack_part) <= 32768, "a per-CPU value holds at most 32 KiB");
_Static_assert(__builtin_offsetof(struct sample_record, kernel_addrs) % 8 == 0,
               "addresses follow the fixed part");
