/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Tells from a thread's saved registers what it does with a futex. */
#pragma once

#include "arch.h"

enum {
    FUTEX_WAIT = 0,
    FUTEX_LOCK_PI = 6,
    FUTEX_WAIT_BITSET = 9,
    FUTEX_LOCK_PI2 = 13,
    FUTEX_COMMAND_MASK = 0x7f,
    FUTEX_PRIVATE_FLAG = 0x80,
    FUTEX_TID_MASK = 0x3fffffff,
};

#define FUTEX_WAITERS 0x80000000U

struct futex_call {
    __u64 addr; /* 0 outside that system call */
    __u32 value;
    __u16 command;
    __u8 is_shared, has_timeout;
};

static __always_inline struct futex_call futex_call_of(struct task_struct *task)
{
    __u64 args[4];
    if (unfinished_system_call(task, args) != SYSTEM_CALL_FUTEX)
        return (struct futex_call){ 0 };
    return (struct futex_call){ args[0], args[2], args[1] & FUTEX_COMMAND_MASK,
                                !(args[1] & FUTEX_PRIVATE_FLAG), args[3] != 0 };
}

static __always_inline bool futex_inherits_priority(const struct futex_call *call)
{
    return call->command == FUTEX_LOCK_PI || call->command == FUTEX_LOCK_PI2;
}

static __always_inline bool futex_is_awaited(const struct futex_call *call)
{
    const __u32 waits =
        1 << FUTEX_WAIT | 1 << FUTEX_WAIT_BITSET | 1 << FUTEX_LOCK_PI | 1 << FUTEX_LOCK_PI2;
    return call->addr && call->command < 32 && waits >> call->command & 1;
}

/* The address that the thread waits at, or 0. */
static __always_inline __u64 awaited_futex(struct task_struct *task)
{
    struct futex_call call = futex_call_of(task);
    return futex_is_awaited(&call) ? call.addr : 0;
}
