/* A runtime's suspended task, which is on no thread's stack, as one look found it. */
#pragma once

#include "base/vec.h"

struct waiting_task {
    uint64_t id;             /* the same at every look */
    uint32_t stack, context; /* ids of the tally */
    uint64_t weight;         /* how many tasks it stands for */
};

typedef VEC(struct waiting_task) vec_waiting_task;
