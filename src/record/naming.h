/* Makes a profile of a tally, naming each address once. */
#pragma once

#include "python/codes.h"
#include "record/mode.h"
#include "record/tally.h"
#include "symbols/symbolizer.h"

struct naming {
    struct symbolizer *symbolizer;
    const struct mode_list *modes;
    const vec_text *labels; /* KEY=VALUE, for every sample */
    int64_t start_ns;       /* on the monotonic clock */
    int64_t period_ns;
    const struct python_codes *python_codes;
};

/* Adds the metrics and the samples to an empty profile. */
void naming_fill_profile(const struct naming *naming, const struct tally *tally,
                         struct profile *profile);
/* Only the metrics that naming_fill_profile would add. */
void naming_add_metrics(const struct mode_list *modes, struct profile *profile);
