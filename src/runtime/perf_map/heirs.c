/* Its memory is bounded: past the limits, lifetimes are merged and further PIDs are not kept. */
#include "runtime/perf_map/heirs.h"

#include <sys/param.h>

#include "base/search.h"

enum {
    MAX_KEPT = 1 << 16,
};

void heirs_add(struct heirs *heirs, int64_t born_ns)
{
    heirs->living++;
    /* Those that are older than the recording come in any order. */
    while (heirs->lives.len && (heirs->lives.len >= MAX_KEPT ||
                                heirs->lives.items[heirs->lives.len - 1].until_ns >= born_ns)) {
        heirs->lives.len--;
        born_ns = MIN(born_ns, heirs->lives.items[heirs->lives.len].from_ns);
    }
    vec_push(&heirs->lives, { born_ns, INT64_MAX });
}

void heirs_remove(struct heirs *heirs, int64_t ended_ns)
{
    if (!heirs->living)
        return;
    heirs->last_end_ns = MAX(heirs->last_end_ns, ended_ns);
    if (!--heirs->living)
        heirs->lives.items[heirs->lives.len - 1].until_ns = heirs->last_end_ns;
}

void heirs_identify(struct heirs *heirs, uint32_t pid, int64_t ended_ns)
{
    if (pid && (heirs->ends.len < MAX_KEPT || map_find(&heirs->ends, pid)))
        map_insert(&heirs->ends, pid, NULL)->value = (uint64_t)ended_ns;
}

void heirs_free(struct heirs *heirs)
{
    vec_free(&heirs->lives);
    map_free(&heirs->ends);
}

bool heirs_any_alive(const struct heirs *heirs, struct time_span when)
{
    size_t at = partition_point(i, heirs->lives.len, heirs->lives.items[i].until_ns < when.from_ns);
    return at < heirs->lives.len && heirs->lives.items[at].from_ns <= when.until_ns;
}

bool heirs_include(const struct heirs *heirs, uint32_t pid, struct time_span when)
{
    const struct map_entry *end = map_find(&heirs->ends, pid);
    return end && when.from_ns <= (int64_t)end->value;
}
