/* Work puts a file in debt, and passing time pays the debt off. */
#include "unwind/effort.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"

enum {
    TIME_PER_WORK = 3,
    MAX_CHARGE_NS = 2000000, /* anything longer was a wait for a CPU or a disk */
};

static const int64_t max_debt_ns = 5 * NS_PER_SECOND * TIME_PER_WORK;

struct effort effort_begin(struct binary *binary)
{
    if (!binary_attachment(binary, BINARY_SLOT_UNWIND_EFFORT))
        binary_attach(binary, BINARY_SLOT_UNWIND_EFFORT, alloc_one(int64_t), free);
    return effort_begin_on(binary_attachment(binary, BINARY_SLOT_UNWIND_EFFORT));
}

struct effort effort_begin_on(int64_t *paid_until_ns)
{
    int64_t now_ns = clock_monotonic_ns();
    if (*paid_until_ns < now_ns)
        *paid_until_ns = now_ns;
    return (struct effort){ *paid_until_ns - now_ns < max_debt_ns ? paid_until_ns : NULL, now_ns };
}

void effort_end(const struct effort *effort)
{
    if (!effort_is_allowed(effort))
        return;
    int64_t spent_ns = clock_monotonic_ns() - effort->start_ns;
    *effort->paid_until_ns += (spent_ns < MAX_CHARGE_NS ? spent_ns : MAX_CHARGE_NS) * TIME_PER_WORK;
}
