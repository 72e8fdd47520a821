/* Runs each of the two commands of `compare` once. */
#pragma once

#include "cli/compare_runs.h"

enum pair_kind {
    PAIR_SURVEY, /* a warm-up that fills in the surveys */
    PAIR_WARM_UP,
    PAIR_ALONE,
    PAIR_TOGETHER,
};

/* Adds the runs to the series of that kind, if it has one and no signal came. */
int compare_run_pair(struct compare_runs *runs, enum pair_kind kind, struct error *err);
/* Runs each command once for its calls alone, and leaves the recorder set for times. */
int compare_run_counted_pair(struct compare_runs *runs, struct error *err);

static inline const char *side_name(enum side side)
{
    return side == SIDE_BASE ? "base" : "new";
}
