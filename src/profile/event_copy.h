/* Carries spans, markers and levels from one profile into another. */
#pragma once

#include "profile/copier.h"

enum event_kind {
    EVENT_SPAN,
    EVENT_SPAN_SUM,
    EVENT_MARKER,
    EVENT_LEVEL,
};

struct event_ref {
    enum event_kind kind;
    uint32_t labels;
    uint64_t span_number; /* of a single span; else 0 */
};

#define EVENT_LEFT_OUT UINT32_MAX

/* A zeroed one copies everything as it is. */
struct event_copy {
    /* Keeps what touches this stretch of the source's time, and the levels at its start. */
    bool cuts_time;
    int64_t from_ns, to_ns;
    int64_t shift_ns; /* is added to every time */
    /* Gives an event's label set in the new profile, or EVENT_LEFT_OUT. May be NULL. */
    uint32_t (*relabel)(struct copier *copier, const struct event_ref *event, const void *context);
    const void *context;
};

/* Adds to the events that `copier->to` has, within their limits. `how` may be NULL. */
void copier_events(struct copier *copier, const struct event_copy *how);
