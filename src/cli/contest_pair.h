/* Runs each of a contest's commands once. */
#pragma once

#include "cli/contest.h"

enum pair_kind {
    PAIR_SURVEY, /* a warm-up that fills in the surveys */
    PAIR_WARM_UP,
    PAIR_ALONE,
    PAIR_TOGETHER,
};

/* Adds the runs to the series of that kind, if it has one and no signal came. */
int contest_run_pair(struct contest *contest, enum pair_kind kind, struct error *err);

static inline const char *side_name(enum side side)
{
    return side == SIDE_BASE ? "base" : "new";
}
