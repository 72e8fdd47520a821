/* Draws the timers' periods. */
#include "kernel/pace.h"

#include <sys/param.h>

#include "base/clock.h"

/* A wider range of surpluses is harder to keep step with, and costs more interrupts. */
#define MAX_SURPLUS_SHARE 0.2
#define MAX_SURPLUS_HZ 200.0
#define MIN_SURPLUS_OF_MAX 0.2

/* Both are long enough for the least surplus to make up for a whole period. */
#define MIN_LIFETIME_NS (200 * NS_PER_MS)
#define MIN_LIFETIME_PERIODS 26

static double fraction_of(uint64_t random)
{
    return (double)(random >> 32) / 0x1p32;
}

int64_t pace_draw_lifetime_ns(int64_t period_ns, uint64_t random)
{
    int64_t least_ns = MAX(MIN_LIFETIME_NS, MIN_LIFETIME_PERIODS * period_ns);
    return (int64_t)((double)least_ns * (1 + fraction_of(random) / 2));
}

struct pace pace_draw(int64_t period_ns, int64_t now_ns, int64_t forgotten_ns, uint64_t random)
{
    double rate_hz = (double)NS_PER_SECOND / (double)period_ns;
    double surplus_hz = MIN(MAX_SURPLUS_SHARE * rate_hz, MAX_SURPLUS_HZ) *
                        (MIN_SURPLUS_OF_MAX + (1 - MIN_SURPLUS_OF_MAX) * fraction_of(random));
    int64_t timer_period_ns = (int64_t)((double)NS_PER_SECOND / (rate_hz + surplus_hz));
    /* Each firing that is kept regardless makes up for the difference of the two periods. */
    int64_t gain_ns = period_ns - timer_period_ns;
    int64_t firings = (forgotten_ns + gain_ns / 2) / gain_ns;
    return (struct pace){
        .timer_period_ns = (uint64_t)timer_period_ns,
        .catch_up_until_ns =
            firings ? (uint64_t)(now_ns + firings * timer_period_ns + timer_period_ns / 2) : 0,
    };
}
