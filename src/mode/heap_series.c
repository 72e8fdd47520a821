/* Gives the tally's event log a level named `live` for each process. */
#include "mode/heap_series.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"

#define STEP_NS (2 * NS_PER_MS)

void heap_series_init(struct heap_series *series, const struct tally *tally, uint32_t context)
{
    *series = (struct heap_series){ 0 };
    struct context all;
    tally_read_context(tally, context, &all);
    for (size_t i = 0; i < all.label_count; i++) {
        struct context_label label = all.labels[i];
        if (label.key != LABEL_PROCESS && label.key != LABEL_PID && label.key != LABEL_CGROUP &&
            label.key != LABEL_RUN && label.key != LABEL_SHELL)
            continue;
        label.text = label.text ? alloc_string(label.text) : NULL;
        series->labels.labels[series->labels.label_count++] = label;
    }
}

void heap_series_free(struct heap_series *series)
{
    for (size_t i = 0; i < series->labels.label_count; i++)
        free((char *)series->labels.labels[i].text);
}

static void log_point(struct heap_series *series, struct tally *tally, struct heap_point point)
{
    event_log_add_level(&tally->events, point.time_ns, "live", "bytes", point.bytes,
                        &series->labels);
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
