/* Limits the CPU time and memory spent on one file, since its tables can be built to take all. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

struct budget {
    int64_t end_cpu_ns;
    uint64_t unchecked_steps;
    bool is_spent;
    uint32_t memory_factor;      /* multiplies every limit of size */
    uint64_t passed_limit_bytes; /* the first such limit that was passed, or 0 */
};

enum {
    BUDGET_STEPS_PER_CHECK = 1 << 16,
};

static inline struct budget budget_of(int64_t cpu_ns)
{
    return (struct budget){ .end_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + cpu_ns,
                            .memory_factor = 1 };
}

/* A budget for a part of the work, with a share of the time that is left. */
static inline struct budget budget_share(const struct budget *budget, double share)
{
    int64_t left_ns = budget->end_cpu_ns - clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    struct budget part = budget_of((int64_t)((double)left_ns * share));
    part.memory_factor = budget->memory_factor;
    return part;
}

/* False, and the budget remembers it, if `bytes` pass the limit. Other work may go on. */
static inline bool budget_holds(struct budget *budget, uint64_t bytes, uint64_t limit_bytes)
{
    limit_bytes *= budget->memory_factor;
    if (bytes > limit_bytes && !budget->passed_limit_bytes)
        budget->passed_limit_bytes = limit_bytes;
    return bytes <= limit_bytes;
}

/* The same, but passing the limit ends all work on this budget. */
static inline bool budget_requires(struct budget *budget, uint64_t bytes, uint64_t limit_bytes)
{
    budget->is_spent |= !budget_holds(budget, bytes, limit_bytes);
    return !budget->is_spent;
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
