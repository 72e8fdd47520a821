/*
 * Shares out the time of suspended tasks. A look says where each one waits, and stands for the time
 * that is nearer to it than to any other look.
 */
#pragma once

#include "mode/mode.h"

/* A zeroed one is empty, given its first two members. */
struct await_time {
    const struct mode_host *host;
    uint32_t value; /* the index of the metric among the values of the tally */
    int64_t looked_ns, next_look_ns, look_cost_ns;
    vec_waiting_task found;
    VEC(struct task_stay {
        struct waiting_task task;
        int64_t since_ns;
    }) stays;
    uint64_t paid_count;
};

void await_time_free(struct await_time *awaits);

/* Call before the first pass over the threads, whose samples show which of them run tasks. */
void await_time_resume(struct await_time *awaits, int64_t resumed_ns);
/* Looks if that is due. This and the next do nothing until it is resumed. */
void await_time_look(struct await_time *awaits);
/* Adds all time until now to the tally, and keeps none of its ids. */
void await_time_settle(struct await_time *awaits);
void await_time_pause(struct await_time *awaits);
