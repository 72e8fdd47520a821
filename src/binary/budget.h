/* Limits the CPU time spent on one file, since its tables can be built to take for ever. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

struct budget {
    int64_t end_cpu_ns;
    uint64_t unchecked_steps;
    bool is_spent;
};

enum {
    BUDGET_STEPS_PER_CHECK = 1 << 16,
};

static inline struct budget budget_of(int64_t cpu_ns)
{
    return (struct budget){ .end_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + cpu_ns };
}

/* A budget for a part of the work, with a share of the time that is left. */
static inline struct budget budget_share(const struct budget *budget, double share)
{
    int64_t left_ns = budget->end_cpu_ns - clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    return budget_of((int64_t)((double)left_ns * share));
}

/* A step is a few nanoseconds of work. False once the time is up. */
static inline bool budget_allows(struct budget *budget, uint64_t steps)
{
    budget->unchecked_steps += steps;
    if (budget->unchecked_steps >= BUDGET_STEPS_PER_CHECK) {
        budget->unchecked_steps = 0;
        budget->is_spent |= clock_read_ns(CLOCK_THREAD_CPUTIME_ID) > budget->end_cpu_ns;
    }
    return !budget->is_spent;
}
