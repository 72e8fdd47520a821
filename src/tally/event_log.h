/* Holds a recording's spans, markers and levels until the take, in bounded memory. */
#pragma once

#include "profile/profile.h"
#include "tally/context.h"

/* A zeroed one is empty. */
struct event_log {
    struct profile *recent, *aside; /* they hold only events; NULL while there are none */
    size_t compacted_bytes;         /* what `recent` took when it last had no unused strings */
};

/*
 * Times are on the monotonic clock. Texts are copied, and need only last for the call. `labels` are
 * those that a sample of the same thread would have; `attributes` may be NULL.
 */

/* Adds a span once, when it has ended. Its name is the label `span`. */
void event_log_add_span(struct event_log *log, struct span span, const struct context *labels,
                        const struct context *attributes);
void event_log_add_marker(struct event_log *log, int64_t time_ns, const char *name,
                          const struct context *labels, const struct context *attributes);
/* From `time_ns` on, the quantity has this value for whoever has these labels. */
void event_log_add_level(struct event_log *log, int64_t time_ns, const char *name, const char *unit,
                         int64_t value, const struct context *labels);
/* Counts those that never arrived. Views of spans and markers then say so. */
void event_log_count_lost(struct event_log *log, int64_t spans, int64_t markers);

/* Hides what was added so far, until it is brought back. */
void event_log_set_aside(struct event_log *log);
void event_log_bring_back(struct event_log *log);
/* Leaves the log empty and usable. */
void event_log_clear(struct event_log *log);

/* Adds the events to a profile that began at `start_ns`. `labels` are further ones, as KEY=VALUE.
 */
void event_log_export(const struct event_log *log, int64_t start_ns, const vec_text *labels,
                      struct profile *profile);

/* Count a recording's spans up from this, so that those of two recordings can be merged. */
uint64_t event_log_first_span_number(void);
