/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* How a walker tells wall mode that its thread waits for a lock of the runtime's own. */
#pragma once

#include "maps.h"

#include "abi/locks.h"

/* The lock points to its holder's state, which has what pthread_self gives that thread. */
struct runtime_lock {
    __u64 addr;           /* 0 if the thread waits for none */
    __u16 locked_offset;  /* of 32 bits that are 1 while it is held */
    __u16 state_offset;   /* of that pointer */
    __u32 pthread_offset; /* within the state */
    char name[LOCK_NAME_SIZE];
};

#ifdef CAPTURE_OTHER_TASK
DEFINE_PER_CPU(runtime_lock, struct runtime_lock);
#endif

static __always_inline void note_awaited_lock(const struct runtime_lock *lock)
{
#ifdef CAPTURE_OTHER_TASK
    struct runtime_lock *noted = only_value(&runtime_lock);
    if (noted)
        *noted = *lock;
#endif
}
