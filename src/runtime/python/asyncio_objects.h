/* Finds asyncio's tasks in a living interpreter, their members, and the tasks behind a future. */
#pragma once

#include "runtime/python/live_objects.h"

/* What is learnt once of an interpreter. A zeroed one is ready, given its address. */
struct python_asyncio {
    uint64_t interpreter;
    uint64_t weak_set;    /* the set within the WeakSet of tasks */
    uint64_t name_offset; /* in _asyncio's Task */
    uint64_t node_offset; /* likewise, of its place in a thread's list, from 3.14 on */
};

struct python_task {
    uint64_t loop, waiter, coroutine, name, context;
};

/*
 * Appends every task, or of more than `max_count` a share that stays the same from call to call.
 * Returns for how many each stands, or 0 if they are not kept as expected.
 */
uint64_t python_asyncio_list_tasks(struct python_asyncio *asyncio, struct python_objects *objects,
                                   size_t max_count, vec_u64 *tasks);
/* False for what a weak reference has once its task is gone, and for an object that was freed. */
bool python_asyncio_may_be_task(struct python_objects *objects, uint64_t addr);
/* False if that is no task of a known layout. */
bool python_asyncio_read_task(struct python_asyncio *asyncio, struct python_objects *objects,
                              uint64_t addr, struct python_task *task);
/* Whether a future that a task waits for is not done yet. */
bool python_asyncio_is_pending(struct python_objects *objects, uint64_t future);
/* Appends the futures that a future, or a container of futures, stands for. Some may be tasks. */
void python_asyncio_add_awaited(struct python_objects *objects, uint64_t object, vec_u64 *futures);
