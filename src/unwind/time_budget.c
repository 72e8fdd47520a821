/* Work puts a file in debt, and passing time pays the debt off. */
#include "unwind/time_budget.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"

enum {
    TIME_PER_WORK = 3,
    MAX_CHARGE_NS = 2000000, /* anything longer was a wait for a CPU or a disk */
};

static const int64_t max_debt_ns = 5 * NS_PER_SECOND * TIME_PER_WORK;

static const struct binary_key account_key = { free };

struct time_budget time_budget_begin(struct binary *binary)
{
    return time_budget_begin_on(binary_attachment(binary, &account_key)
                                    ?: binary_attach(binary, &account_key, alloc_one(int64_t)));
}

struct time_budget time_budget_begin_on(int64_t *paid_until_ns)
{
    int64_t now_ns = clock_monotonic_ns();
    if (*paid_until_ns < now_ns)
        *paid_until_ns = now_ns;
    return (struct time_budget){ *paid_until_ns - now_ns < max_debt_ns ? paid_until_ns : NULL,
                                 now_ns };
}

void time_budget_end(const struct time_budget *budget)
{
    if (!time_budget_is_allowed(budget))
        return;
    int64_t spent_ns = clock_monotonic_ns() - budget->start_ns;
    *budget->paid_until_ns += (spent_ns < MAX_CHARGE_NS ? spent_ns : MAX_CHARGE_NS) * TIME_PER_WORK;
}
