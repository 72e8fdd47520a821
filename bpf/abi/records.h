/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF programs send through the rings. */
#pragma once

#include "abi/control.h"
#include "abi/snapshot.h"

enum {
    MAX_KERNEL_FRAMES = 127,
    TASK_NAME_SIZE = 16,
    STACK_CHUNK_SIZE = 28 * 1024,
    MAX_STACK_SIZE = 37 * STACK_CHUNK_SIZE, /* just over 1 MiB */

    /* Stacks are thinned if they are larger than this, and a CPU would copy more than that. */
    MAX_UNTHINNED_SIZE = 128 * 1024,
    STACK_BYTES_PER_SECOND = 80 << 20,
    MAX_WEIGHT_LOG2 = 15,
};

enum mode_id {
#define MODE(id, name) id,
#include "abi/modes.def"
#undef MODE
    MODE_COUNT,
};

enum runtime_id {
#define RUNTIME(id, name) id,
#include "abi/runtimes.def"
#undef RUNTIME
    RUNTIME_COUNT,
};

/*
 * A sample is any number of parts, then the sample record, all with one stream and time.
 * Every other record stands alone.
 */
enum record_type {
    RECORD_SAMPLE,
    RECORD_EXEC,
    RECORD_EXIT,
    RECORD_OWN_PID,
    RECORD_WAKE_UP,              /* only a header, which asks for a round */
    RECORD_CLIENT,               /* see abi/client.h */
    RECORD_MODE_PIECE = 0x40,    /* plus an enum mode_id */
    RECORD_RUNTIME_PIECE = 0x80, /* plus an enum runtime_id */
    RECORD_FIRST_PART = 0x100,
    RECORD_STACK_PART = RECORD_FIRST_PART,
    RECORD_UPROBE_PART,
    RECORD_LABEL_PART,           /* see abi/labels.h */
    RECORD_CLIENT_PART,          /* see abi/client.h */
    RECORD_OTEL_PART,            /* see abi/otel.h */
    RECORD_RUNTIME_PART = 0x180, /* plus an enum runtime_id */
};

struct record_header {
    __u32 type;
    __u32 stream; /* one CPU and one mode; a stream's records never interleave */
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

/* One call, and how many its edge has had; see abi/calls.h. */
struct counted_call {
    __u64 count, caller_addr, counted;
};

/* A sampled allocation. */
struct heap_sample {
    __u64 space, addr; /* the id of an address space, and a place in it */
    __u64 size;
    __u64 weight; /* the bytes that it stands for */
    __u64 id;     /* 0 if its end will not be told */
};

struct tick_sample {
    __s64 shift_ns;    /* to add to its time, for even spacing */
    __u32 weight_log2; /* it stands for 2 to the power of this many ticks; see thinning.h */
};

enum sample_flag {
    SAMPLE_HAS_USER_STACK = 1,
    SAMPLE_WITHOUT_STACKS = 2,     /* only the thread's times */
    SAMPLE_SAME_STACKS = 4,        /* as in the thread's previous record */
    SAMPLE_WAKES = 0x4000,         /* user space should hear of it at once */
    SAMPLE_WALKER_FAILED = 0x8000, /* for want of room in the ring; such a sample is not sent */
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
        struct counted_call call;
        struct heap_sample heap;
        struct tick_sample tick;
    };
    struct user_snapshot user;
    __u16 mode;
    __u16 flags;
    __u32 kernel_depth;
    __u64 kernel_addrs[MAX_KERNEL_FRAMES]; /* leaf first; sent only as far as it is used */
};

/* For how many samples the record counts. */
static inline __u32 sample_weight(const struct sample_record *sample)
{
    return sample->mode == MODE_CPU ? 1U << (sample->tick.weight_log2 & MAX_WEIGHT_LOG2) : 1;
}

_Static_assert(sizeof(struct record_header) == 16, "both sides lay out the header alike");
_Static_assert(sizeof(struct stack_part) <= 32768, "a per-CPU value holds at most 32 KiB");
_Static_assert(__builtin_offsetof(struct sample_record, kernel_addrs) % 8 == 0,
               "addresses follow the fixed part");
