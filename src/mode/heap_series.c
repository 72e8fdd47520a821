/* Gives the tally's event log a level named `live` for each process. */
#include "mode/heap_series.h"

#include <sys/param.h>

#include "base/clock.h"

#define STEP_NS (2 * NS_PER_MS)

static void log_point(struct heap_series *series, struct tally *tally, struct heap_point point)
{
    struct context all, labels = { 0 };
    tally_read_context(tally, series->context, &all);
    for (size_t i = 0; i < all.label_count; i++) {
        const char *key = all.labels[i].key;
        if (key == LABEL_PROCESS || key == LABEL_PID || key == LABEL_CGROUP || key == LABEL_RUN ||
            key == LABEL_SHELL)
            labels.labels[labels.label_count++] = all.labels[i];
    }
    event_log_add_level(&tally->events, point.time_ns, "live", "bytes", point.bytes, &labels);
    series->logged = point;
}

void heap_series_flush(struct heap_series *series, struct tally *tally)
{
    if (series->highest.time_ns > series->logged.time_ns)
        log_point(series, tally, series->highest);
    if (series->last.time_ns > series->logged.time_ns)
        log_point(series, tally, series->last);
    series->highest = (struct heap_point){ 0 };
}

void heap_series_set(struct heap_series *series, struct tally *tally, struct heap_point point)
{
    /* Records of two rings can come slightly out of order. */
    point.time_ns = MAX(point.time_ns, series->last.time_ns + 1);
    bool begins_step = point.time_ns - series->logged.time_ns >= STEP_NS;
    if (begins_step) {
        heap_series_flush(series, tally);
        log_point(series, tally, point);
    } else if (point.bytes > MAX(series->highest.bytes, series->logged.bytes)) {
        series->highest = point;
    }
    series->last = point;
}
