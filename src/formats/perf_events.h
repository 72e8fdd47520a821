/* Collects perf's samples, and makes metrics of their events once all of those are known. */
#pragma once

#include "base/cursor.h"
#include "formats/builder.h"

struct perf_sample {
    struct sample sample; /* its time is perf's own */
    int64_t period;       /* -1 if unknown */
    uint32_t event;
};

struct perf_events {
    struct interner names;
    VEC(struct perf_sample) samples;
};

int perf_events_add(struct perf_events *events, struct profile_builder *builder,
                    struct cursor event, struct perf_sample sample);
/* Fills the profile. */
int perf_events_finish(const struct perf_events *events, struct profile_builder *builder);
void perf_events_free(struct perf_events *events);
