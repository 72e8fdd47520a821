/* What was read is trusted for samples within a quarter of the shortest time in which anything
 * was seen replaced. That reach grows again the longer ago that replacement was. */
#include "runtime/hotspot/sightings.h"

#include <sys/param.h>

#include "base/clock.h"

enum {
    SAFETY_FACTOR = 4,
    FADING_FACTOR = 8,
};

struct sighting sighting_begin(const struct jvm_clock *clock)
{
    return (struct sighting){ clock_monotonic_ns(), clock->round_ns, clock->round };
}

void sighting_extend(struct sighting *sighting, const struct jvm_clock *clock)
{
    sighting->last_ns = clock->round_ns;
    sighting->round = clock->round;
}

static int64_t reach_ns(const struct turnover *turnover, const struct jvm_clock *clock)
{
    if (!turnover->seen_ns)
        return turnover->max_reach_ns ?: INT64_MAX;
    return turnover->shortest_ns / SAFETY_FACTOR +
           MAX(0, clock->sample_ns - turnover->seen_ns) / FADING_FACTOR;
}

void turnover_note(struct turnover *turnover, const struct sighting *sighting,
                   const struct jvm_clock *clock)
{
    int64_t life_ns = clock->round_ns - sighting->last_ns;
    if (!turnover->seen_ns || life_ns / SAFETY_FACTOR < reach_ns(turnover, clock))
        *turnover = (struct turnover){ life_ns, clock->round_ns };
}

bool sighting_covers_sample(const struct sighting *sighting, const struct turnover *turnover,
                            const struct jvm_clock *clock)
{
    int64_t after_ns = sighting->round == clock->round ? 0 : clock->sample_ns - sighting->last_ns;
    return MAX(sighting->first_ns - clock->sample_ns, after_ns) <= reach_ns(turnover, clock);
}
