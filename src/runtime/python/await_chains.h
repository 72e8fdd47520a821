/* Puts each task that was read under the one that awaits it, and adds the chains to the tally. */
#pragma once

#include "client/clients.h"
#include "runtime/python/task_reader.h"
#include "tally/tally.h"
#include "tally/waiting_task.h"

/* The tasks of other loops than these are left out. */
struct python_loop_labels {
    uint64_t loop;
    struct context context; /* of the thread that runs it */
    struct clients *clients;
    uint32_t pid;
};

/* A task that awaits others that are suspended counts only through them. */
void python_await_chains_add(const struct python_task_reader *reader,
                             const struct python_loop_labels *loops, size_t loop_count,
                             struct tally *tally, vec_waiting_task *found);
