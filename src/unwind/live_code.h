/* Steps out of generated code by its instructions, which are read from the living process. */
#pragma once

#include "base/map.h"
#include "unwind/walk.h"

/* The pages that have been read, for all processes. A zeroed one is empty. */
struct live_code {
    struct map pages;
    size_t rule_count;
    int64_t paid_until_ns; /* see time_budget.h */
};

void live_code_free(struct live_code *live);

/* For a callee in JIT code. The code may have changed since the sample, so the step is a guess. */
bool live_code_step(struct walk *walk, const struct frame_state *callee,
                    struct frame_state *caller);
