/* Makes a profile of a tally, naming each address once. */
#pragma once

#include "mode/mode.h"
#include "runtime/python/code_objects.h"
#include "symbols/symbolizer.h"
#include "tally/tally.h"

struct naming {
    struct symbolizer *symbolizer;
    const struct mode_list *modes;
    const vec_text *labels; /* KEY=VALUE, for every sample */
    int64_t start_ns;       /* on the monotonic clock */
    int64_t period_ns;
    const struct python_code_objects *python_code_objects;
};

/* Adds the metrics and the samples to an empty profile. */
void export_profile(const struct naming *naming, const struct tally *tally,
                    struct profile *profile);
/* Only the metrics that export_profile would add. */
void export_metrics(const struct mode_list *modes, struct profile *profile);
