/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What wall mode tells of locks. */
#pragma once

#include "abi/records.h"

#define RECORD_LOCK_PIECE (RECORD_MODE_PIECE + MODE_WALL) /* a struct lock_piece */

enum {
    LOCK_NAME_SIZE = 8,
};

enum lock_kind {
    LOCK_NONE,
    LOCK_FUTEX,      /* any that shows no owner: a condition, a semaphore, a lock of another make */
    LOCK_JOIN,       /* the end of a thread */
    LOCK_OF_LIBC,    /* it has the shape of one; user space checks who made the system call */
    LOCK_OF_KERNEL,  /* a priority-inheriting futex, whose owner the kernel defines */
    LOCK_OF_RUNTIME, /* a walker has described it */
};

/* A holder or a waker. Its numbers are those of our PID namespace, and 0 if there is none. */
struct other_thread {
    __u32 pid, tid;
    char name[TASK_NAME_SIZE], process_name[TASK_NAME_SIZE];
};

struct lock_wait {
    __u64 addr;
    __u64 sleep_count; /* the waiter's, which tells this wait from its others */
    struct other_thread holder;
    __u64 holder_run_ns; /* off a CPU, the holder's stack stays the same while this does */
    __u16 kind;
    __u16 has_timeout;
    __u16 holder_runs;         /* on a CPU, or until the pass took that from it */
    __u16 holder_is_on_cpu;    /* then its run time may not have moved since it last waited */
    char name[LOCK_NAME_SIZE]; /* of a runtime's lock */
};

struct lock_wake {
    __u64 sleep_count;
    struct other_thread waker;
};

enum lock_news {
    LOCK_AWAITED, /* it has the time of a look at the thread, and comes before that sample */
    LOCK_HELD,    /* likewise for a tick: the thread holds a lock that others wait for */
    LOCK_WOKEN,   /* a wait that a pass has seen was ended by another thread */
};

struct lock_piece {
    struct record_header header;
    __u32 tid, news;
    union {
        struct lock_wait wait;
        __u64 held_addr;
        struct lock_wake wake;
    };
};
