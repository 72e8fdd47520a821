/* The table of the metrics that recordings have. */
#include "profile/metric_traits.h"

#include "base/vec.h"

static const struct {
    const char *name, *unit;
    struct metric_traits traits;
} metrics[] = {
    { "samples", "count", { OVER_TIME_ADDS_UP, .family = "process_cpu" } },
    { "cpu", "nanoseconds", { OVER_TIME_ADDS_UP, .family = "process_cpu" } },
    { "wall", "nanoseconds", { OVER_TIME_ADDS_UP, .lasts = true, .family = "wall" } },
    { "blocking", "nanoseconds", { OVER_TIME_ADDS_UP, .lasts = true, .family = "wall" } },
    { "await", "nanoseconds", { OVER_TIME_ADDS_UP, .lasts = true, .family = "wall" } },
    { "memory", "bytes", { OVER_TIME_ADDS_UP, .family = "memory" } },
    /* The growth beyond every earlier size, so not itself a level. */
    { "peak", "bytes", { OVER_TIME_ADDS_UP, .family = "memory" } },
    { "calls", "count", { OVER_TIME_ADDS_UP, .family = "calls" } },
    { "live", "bytes", { OVER_TIME_LAST_STANDS, .family = "heap", .samples_heap = true } },
    { "allocated", "bytes", { OVER_TIME_ADDS_UP, .family = "heap", .samples_heap = true } },
    { "allocations", "count", { OVER_TIME_ADDS_UP, .family = "heap", .samples_heap = true } },
    { "heap_peak", "bytes", { OVER_TIME_LAST_STANDS, .family = "heap", .samples_heap = true } },
    { "sent", "bytes", { OVER_TIME_ADDS_UP, .family = "network" } },
    { "received", "bytes", { OVER_TIME_ADDS_UP, .family = "network" } },
};

struct metric_traits metric_traits_of(const char *name, const char *unit)
{
    for (size_t i = 0; i < ARRAY_LEN(metrics); i++)
        if (strcmp(metrics[i].name, name) == 0 && strcmp(metrics[i].unit, unit) == 0)
            return metrics[i].traits;
    return (struct metric_traits){ OVER_TIME_ADDS_UP, .family = "other" };
}
