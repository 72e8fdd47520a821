/* A process earns samples with its CPU time, and the pressure follows what it has overspent. */
#include "heap/budget.h"

#include <stdint.h>
#include <sys/param.h>

#include "heap/clocks.h"
#include "heap/shared.h"

enum {
    NS_PER_SAMPLE = 600 * 1000,
    MAX_EARNING_CPUS = 4, /* one thread of the recorder reads all samples */
    SAMPLES_PER_REVIEW = 32,
    DEBT_PER_DOUBLING = 64,
    MAX_CREDIT = 2 * DEBT_PER_DOUBLING,
    MAX_DEBT = 6 * DEBT_PER_DOUBLING,
};

static uint32_t spent;
static int64_t debt = -MAX_CREDIT; /* in samples */
static int64_t reviewed_cpu_ns, reviewed_wall_ns;

/* A child of fork begins its CPU time anew, which counts as none. */
static int64_t time_since(clockid_t clock, int64_t *last_ns)
{
    int64_t now_ns = clocks_read_ns(clock);
    int64_t passed_ns = now_ns - __atomic_exchange_n(last_ns, now_ns, __ATOMIC_RELAXED);
    return MAX(0, passed_ns);
}

void budget_spend(void)
{
    if (SHARED_ADD(spent, 1) % SAMPLES_PER_REVIEW)
        return;
    int64_t cpu_ns = time_since(CLOCK_PROCESS_CPUTIME_ID, &reviewed_cpu_ns);
    int64_t wall_ns = time_since(CLOCK_MONOTONIC, &reviewed_wall_ns);
    int64_t earned = MIN(cpu_ns, MAX_EARNING_CPUS * wall_ns) / NS_PER_SAMPLE;
    int64_t owed = SHARED_GET(debt) + SAMPLES_PER_REVIEW - earned;
    SHARED_SET(debt, MAX(-MAX_CREDIT, MIN(owed, MAX_DEBT)));
}

int budget_pressure(void)
{
    return (int)(SHARED_GET(debt) / DEBT_PER_DOUBLING);
}
