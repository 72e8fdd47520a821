/* Makes a profile of a tally, naming each address once. */
#pragma once

#include "mode/modes.h"
#include "runtime/runtimes.h"

struct export_settings {
    struct symbolizer *symbolizer;
    struct runtimes *runtimes;
    const struct mode_list *modes;
    const vec_text *labels; /* KEY=VALUE, for every sample */
    int64_t start_ns;       /* on the monotonic clock */
    int64_t period_ns;
    struct modes *running_modes; /* to be told the names; may be NULL */
};

/* Adds the metrics and the samples to an empty profile. */
void export_profile(const struct export_settings *settings, const struct tally *tally,
                    struct profile *profile);
/* Only the metrics that export_profile would add. */
void export_metrics(const struct mode_list *modes, struct profile *profile);
