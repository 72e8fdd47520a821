/* Tells stretches of time from whole runs, and gives the factor between the two kinds of cost. */
#include "analysis/rate.h"

#include <math.h>

#include "base/clock.h"
#include "profile/coverage.h"

/* Another tool's profile may be of a whole run, whose length is just what got worse. */
static bool is_own_recording(const struct profile *profile)
{
    return sample_counts_taken(&profile->counts) || profile_fact(profile, "version");
}

static double recorded_seconds(const struct profile *profile)
{
    double ns = (double)coverage_recorded_ns(profile), in_runs_ns = 0;
    vec_for_each(run, &profile->runs)
        in_runs_ns += (double)run->wall_ns;
    return (in_runs_ns > 0 ? fmin(ns, in_runs_ns) : ns) / NS_PER_SECOND;
}

void rate_find_seconds(const struct cost_input inputs[SIDE_COUNT], double seconds[SIDE_COUNT])
{
    bool are_timed = true, lacks_runs = false, were_cut = true;
    for_each_side(side) {
        const struct profile *profile = inputs[side].display->profile;
        seconds[side] = recorded_seconds(profile);
        are_timed &= is_own_recording(profile) && seconds[side] > 0;
        lacks_runs |= !profile->runs.len;
        were_cut &= profile_fact(profile, FACT_TIME_LIMIT) != NULL;
    }
    if (!are_timed || !(lacks_runs || were_cut))
        seconds[SIDE_BASE] = seconds[SIDE_NEW] = 0;
}

bool rate_suits(const struct profile *profile, uint32_t metric)
{
    return profile->metrics.items[metric].traits.over_time == OVER_TIME_ADDS_UP &&
           strcmp(measure_of(profile, metric).name, METRIC_PEAK) != 0;
}

double rate_factor(const struct cost_table *table, enum side side, const struct display *display,
                   uint32_t metric)
{
    return table->seconds[side] > 0 && rate_suits(display->profile, metric)
               ? fmax(1, (double)display->profile->runs.len) / table->seconds[side]
               : 1;
}
