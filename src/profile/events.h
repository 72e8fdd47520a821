/* What a profile holds beside its samples: spans, markers and levels. profile.h includes this. */
#pragma once

#include <stdbool.h>

#include "base/vec.h"

/* Times count from the profile's start, and are negative for what began before it. */

/* A named stretch of a program's work, such as one request. */
struct span {
    int64_t start_ns, end_ns;
    uint64_t number;     /* its own samples have this as the label `span_number` */
    uint64_t parent;     /* the number of the span around it, or 0 */
    uint32_t labels;     /* a label set like a sample's; the label `span` is its name */
    uint32_t attributes; /* a label set */
    bool is_unfinished;  /* it was cut off, as by the end of the recording */
};

/* Spans with equal labels that are no longer kept one by one. */
struct span_sum {
    int64_t count, duration_ns, longest_ns;
    int64_t start_ns, end_ns; /* of the first and of the last */
    uint32_t labels;
    bool is_nested; /* they have parents */
};

struct marker {
    int64_t time_ns;
    uint32_t name, labels, attributes;
};

/* A quantity's value from this time on. Those with one name, unit and label set are a series. */
struct level {
    int64_t time_ns, value;
    uint32_t name, unit, labels;
};

typedef VEC(struct span) vec_span;
typedef VEC(struct level) vec_level;

/* None of these are in any order. */
struct events {
    vec_span spans;
    VEC(struct span_sum) span_sums;
    int64_t lost_spans;        /* they never reached the recorder, and are in no count */
    bool are_counts_uncertain; /* the spans here are not just those of the samples */
    VEC(struct marker) markers;
    int64_t dropped_markers;
    vec_level levels;
    size_t joined_sums, thinned_levels; /* how many were left when they were last limited */
};

static inline bool events_has_spans(const struct events *events)
{
    return events->spans.len || events->span_sums.len;
}

static inline bool events_are_empty(const struct events *events)
{
    return !events_has_spans(events) && !events->markers.len && !events->levels.len;
}
