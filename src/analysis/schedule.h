/* Says when interleaved runs are looked at, what each look may risk, and when to stop. */
#pragma once

#include "analysis/diff.h"

enum {
    SCHEDULE_FIRST_LOOK = 6, /* in pairs of runs, as all counts here are */
    SCHEDULE_FIRST_ALONE = 4,
    SCHEDULE_DEFAULT_LIMIT = 60,
};

struct schedule {
    size_t limit;
    bool is_fixed; /* there is one look, at the limit */
};

/* The order is ABBA ABBA, so that a steady trend in the machine's speed favours neither side. */
static inline enum side schedule_side(size_t pair, size_t turn)
{
    return (pair + turn) % 2 ? SIDE_NEW : SIDE_BASE;
}

/* How many pairs the look after `pairs` takes in. 0 gives the first. */
size_t schedule_next_look(const struct schedule *schedule, size_t pairs);
/* The same for the runs alone that go with runs together. Waiting is steady, so few may do. */
size_t schedule_next_alone(const struct schedule *schedule, size_t pairs);
/* The alpha of one look. Over any course of looks they add up to DIFF_FALSE_ALARM_RATE at most. */
double schedule_alpha(const struct schedule *schedule, bool is_last);
/* True if a look before the last one ends the comparison. */
bool schedule_stops(const struct diff *diff);
