/* Narrows the time between two looks with the file's own time of change. */
#include "runtime/perf_map/growth.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/search.h"

enum {
    MAX_STEPS = 1 << 16,
};

/* A file's time comes from a clock that moves once a tick, or on some file systems once a second.
 */
static int64_t lag_ns(struct timespec file_time)
{
    struct timespec tick;
    clock_getres(CLOCK_REALTIME_COARSE, &tick);
    return (file_time.tv_nsec ? 0 : NS_PER_SECOND) + 2 * tick.tv_nsec;
}

/* The oldest steps are joined in pairs, which makes their times vaguer but not wrong. */
static void thin_out(struct growth *growth)
{
    struct growth_step *steps = growth->steps.items;
    size_t kept = 0;
    for (size_t i = 0; i < growth->steps.len; i++) {
        int64_t absent_ns = steps[i].absent_ns;
        i += i < growth->steps.len / 2;
        steps[kept] = steps[i];
        steps[kept++].absent_ns = absent_ns;
    }
    growth->steps.len = kept;
}

void growth_note(struct growth *growth, const struct stat *status, int64_t before_ns)
{
    int64_t absent_ns = growth->looked_ns;
    growth->looked_ns = before_ns;
    if ((uint64_t)status->st_size <= growth_size(growth))
        return;
    int64_t now_unix_ns = clock_unix_ns(), now_ns = clock_monotonic_ns();
    int64_t seconds = MAX(0, MIN(status->st_mtim.tv_sec, now_unix_ns / NS_PER_SECOND + 1));
    int64_t written_ns = seconds * NS_PER_SECOND + status->st_mtim.tv_nsec - now_unix_ns + now_ns;
    int64_t present_ns = MIN(now_ns, written_ns + lag_ns(status->st_mtim));
    struct growth_step step = { (uint64_t)status->st_size, absent_ns, MAX(absent_ns, written_ns),
                                present_ns };
    /* A file can be moved into place whole. Otherwise such a time has been set by hand. */
    if (present_ns < absent_ns && !growth->steps.len)
        step.absent_ns = step.written_ns = written_ns;
    else if (present_ns < absent_ns || written_ns > now_ns)
        step = (struct growth_step){ step.size, absent_ns, absent_ns, now_ns };
    if (growth->steps.len >= MAX_STEPS)
        thin_out(growth);
    vec_push(&growth->steps, step);
}

const struct growth_step *growth_step_to(const struct growth *growth, uint64_t size)
{
    size_t at = partition_point(i, growth->steps.len - 1, growth->steps.items[i].size < size);
    return &growth->steps.items[at];
}

void growth_free(struct growth *growth)
{
    vec_free(&growth->steps);
}
