/* Spaces the looks geometrically, since each one is another chance of a false alarm. */
#include "analysis/schedule.h"

#define LAST_LOOK_SHARE 0.6 /* of the risk: the hard cases are decided there */
/* Standard errors of growth at which a single cause would have shown. */
#define SPREAD_IS_SURE 15

size_t schedule_next_look(const struct schedule *schedule, size_t pairs)
{
    /* Even, so that each side has gone first equally often. */
    size_t next = pairs ? (pairs + pairs / 2 + 1) / 2 * 2 : SCHEDULE_FIRST_LOOK;
    return schedule->is_fixed || next + next / 8 >= schedule->limit ? schedule->limit : next;
}

size_t schedule_next_alone(const struct schedule *schedule, size_t pairs)
{
    return pairs || schedule->is_fixed || schedule->limit < SCHEDULE_FIRST_ALONE
               ? schedule_next_look(schedule, pairs)
               : SCHEDULE_FIRST_ALONE;
}

double schedule_alpha(const struct schedule *schedule, bool is_last)
{
    size_t early_looks = 0;
    for (size_t pairs = 0; (pairs = schedule_next_look(schedule, pairs)) < schedule->limit;)
        early_looks++;
    if (!early_looks)
        return DIFF_FALSE_ALARM_RATE;
    return DIFF_FALSE_ALARM_RATE *
           (is_last ? LAST_LOOK_SHARE : (1 - LAST_LOOK_SHARE) / (double)early_looks);
}

/* An exact total shows growth some runs before samples can tell one cause from many. */
static bool lacks_a_name(const struct diff *diff)
{
    const struct finding *worst = diff->regressions.len ? diff->regressions.items : NULL;
    return diff->table.ran_together && worst && worst->cause == CAUSE_SPREAD &&
           worst->estimate.growth < SPREAD_IS_SURE * worst->estimate.error;
}

bool schedule_stops(const struct diff *diff)
{
    return (diff->is_firm && !lacks_a_name(diff)) || diff->obstacle == OBSTACLE_LOST_SAMPLES;
}
