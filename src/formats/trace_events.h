/* Spells Chrome's trace events, and turns a profile's spans, markers and levels into them. */
#pragma once

#include "base/json.h"
#include "profile/profile.h"

enum {
    TRACE_US_DECIMALS = 3, /* nanoseconds are written as microseconds */
};

struct task_ids {
    int64_t pid, tid;
};

/* `pid` and `tid` are labels, or NULL. A thread without an id is told apart by `spare`. */
struct task_ids trace_task_ids(const char *pid, const char *tid, size_t spare);
/* The caller adds further members, and closes the object. */
void trace_open_event(struct json *json, const char *phase, const char *name, struct task_ids ids);
/* Names the process and the thread, where their names are not NULL. */
void trace_add_task_names(struct json *json, const char *process, const char *thread,
                          struct task_ids ids);

void trace_add_events(struct json *json, const struct profile *profile);
