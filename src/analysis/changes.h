/* Lists the figures that accompany a verdict: the functions that changed most, and run totals. */
#pragma once

#include "analysis/run_series.h"
#include "analysis/unjudged.h"

struct change {
    uint32_t function;
    struct estimate self, total;
    bool is_leading; /* among the few that a short table shows */
};

struct changes {
    VEC(struct change) functions; /* the largest change of own cost first */
    size_t left_out;              /* functions that changed less than any listed */
    struct estimate drift; /* of stored runs: a share, in `growth`; not testable if unknown */
    bool has_usage;        /* both sides are runs of a command */
    bool has_only_peak;    /* a time limit ended those runs, so their times say nothing */
    struct estimate usage[USAGE_COUNT];
    vec_unjudged unjudged;
};

/* `changes` starts zeroed. */
void changes_find(struct changes *changes, const struct diff *diff,
                  const struct run_checks *checks);
void changes_free(struct changes *changes);

/* Runs that were made together have no wall time of their own. */
static inline bool changes_know_usage(const struct changes *changes, enum usage usage)
{
    return changes->has_usage && (usage == USAGE_PEAK || !changes->has_only_peak) &&
           (usage != USAGE_WALL || changes->usage[usage].cost[SIDE_BASE] > 0);
}
