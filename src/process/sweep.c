/* Reads /proc in one round, and removes in a later one, since older samples are still to come. */
#include "process/sweep.h"

#include "base/clock.h"
#include "base/scope.h"

enum {
    MIN_SWEPT_MAPPINGS = 1024,
};

void sweep_free(struct sweep *sweep)
{
    vec_free(&sweep->live);
    *sweep = (struct sweep){ 0 };
}

static void note_live(void *context, const struct mapping_report *report)
{
    struct sweep *sweep = context;
    vec_push(&sweep->live, { report->start_addr, report->end_addr });
}

static bool read_live(struct sweep *sweep, uint32_t pid, uint64_t first_stack_top)
{
    struct proc_stat stat;
    uint32_t tid = procfs_live_thread(pid, &stat);
    sweep->read_from_ns = clock_monotonic_ns();
    /* An exit or an exec meanwhile would have cut the list short. */
    if (!tid || !procfs_visit_code_mappings(tid, note_live, sweep) ||
        !procfs_read_stat(tid, &stat) || stat.first_stack_top != first_stack_top)
        return false;
    sweep->read_until_ns = clock_monotonic_ns();
    return true;
}

static void remove_dead(const struct sweep *sweep, struct space *space, struct origins *origins)
{
    AUTO(vec_release) vec_mapping mappings = { 0 };
    space_list(space, &mappings);
    size_t next = 0;
    for (size_t i = 0; i < mappings.len; i++) {
        struct mapping *mapping = mappings.items[i];
        while (next < sweep->live.len && sweep->live.items[next].end_addr <= mapping->start_addr)
            next++;
        bool is_live =
            next < sweep->live.len && sweep->live.items[next].start_addr < mapping->end_addr;
        if (!is_live && mapping->known_ns < sweep->read_from_ns)
            space_remove(space, origins, mapping);
    }
}

void sweep_advance(struct sweep *sweep, struct space *space, struct origins *origins, uint32_t pid,
                   uint64_t first_stack_top)
{
    if (sweep->read_until_ns) {
        if (origins->round_ns <= sweep->read_until_ns)
            return;
        remove_dead(sweep, space, origins);
    } else if (space->len < MIN_SWEPT_MAPPINGS || space->len < 2 * sweep->kept ||
               read_live(sweep, pid, first_stack_top)) {
        return;
    }
    sweep_free(sweep);
    sweep->kept = space->len;
}
