/* The processor's cycle counter, which a jitdump file may use as its clock. */
#pragma once

#include <stdint.h>

#include "base/clock.h"
#include "unwind/arch.h"

/* The counter and the monotonic clock at one moment. */
struct tsc_reading {
    uint64_t cycles;
    int64_t time_ns;
};

/* The tightest of a few tries, since any one can be interrupted. */
static inline struct tsc_reading tsc_read(void)
{
    struct tsc_reading best = { 0 };
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < 4; i++) {
        uint64_t before = arch_cycle_count();
        int64_t time_ns = clock_monotonic_ns();
        uint64_t taken = arch_cycle_count() - before;
        if (taken < least) {
            least = taken;
            best = (struct tsc_reading){ before + taken / 2, time_ns };
        }
    }
    return best;
}

/* The time of a count, at the rate between two readings. */
static inline double tsc_time_ns(struct tsc_reading first, struct tsc_reading last, uint64_t cycles)
{
    double ns_per_cycle =
        (double)(last.time_ns - first.time_ns) / ((double)(last.cycles - first.cycles) + 1);
    return (double)last.time_ns + (double)(int64_t)(cycles - last.cycles) * ns_per_cycle;
}
