/* Finds clear growth that a verdict did not take in, so that a pass does not hide it. */
#pragma once

#include "analysis/run_checks.h"
#include "analysis/run_series.h"

enum unjudged_kind {
    UNJUDGED_CPU = USAGE_CPU,
    UNJUDGED_WALL = USAGE_WALL,
    UNJUDGED_PEAK = USAGE_PEAK,
    UNJUDGED_WAITING, /* in one run of each alone, where all others were made together */
    UNJUDGED_METRIC,  /* another metric of the profiles */
};

struct unjudged {
    enum unjudged_kind kind;
    const char *metric;
    enum quantity quantity;
    struct estimate estimate;
    double whole; /* of which its growth is given as a share */
    bool per_second;
};

typedef VEC(struct unjudged) vec_unjudged;

/* `usage` has USAGE_COUNT estimates, or is NULL for profiles without runs. */
void unjudged_find(const struct diff *diff, const struct run_checks *checks,
                   const struct estimate *usage, vec_unjudged *found);
