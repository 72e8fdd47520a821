/* Runs jobs that may block on a thread of their own, one at a time, in order. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

struct event_base;
struct worker;

struct job {
    /* On the worker's thread. It may use only what the loop leaves alone until `finish`. */
    void (*run)(void *context);
    /* On the loop, exactly once. `ran` is false for a job that worker_free found waiting. */
    void (*finish)(void *context, bool ran);
    void *context;
};

struct worker *worker_new(struct event_base *base, struct error *err);
/* Waits for the job that is running, and finishes all. */
void worker_free(struct worker *worker);

/* The queue has no bound of its own: callers set theirs by worker_backlog. */
void worker_submit(struct worker *worker, struct job job);
/* The jobs that were submitted and have not finished. */
size_t worker_backlog(const struct worker *worker);
