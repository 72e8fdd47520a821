/* Puts each thread's samples in the order of time, and joins them into calls. */
#pragma once

#include "profile/display.h"

/* The stretch that a sample stands for. Those of one track do not overlap. */
struct tick {
    int64_t start_ns, end_ns;
    uint32_t sample, track;
};

/* One thread. A label that its samples lack is NULL. */
struct track {
    const char *process, *pid, *thread, *tid; /* as of its last sample: a thread can be renamed */
    size_t first_tick, tick_count;
    int64_t total; /* of the display's metric */
};

struct timeline {
    VEC(struct tick) ticks;   /* by track, then by time */
    VEC(struct track) tracks; /* some may have no ticks */
    vec_u32 track_of_labels;
};

/* Takes the samples that have a time and a value in the display's metric. `timeline` starts zeroed.
 */
void timeline_build(struct timeline *timeline, const struct display *display);
void timeline_free(struct timeline *timeline);

#define CALL_NO_PARENT UINT32_MAX

/* A run of ticks in which one function stays on the stack. */
struct timed_call {
    int64_t start_ns, end_ns;
    int64_t value;
    uint32_t name, parent, depth;
    bool is_kept; /* by --threshold and --select */
};

struct call_finder {
    struct display *display;
    VEC(bool) is_selected;        /* for each name */
    VEC(struct timed_call) calls; /* of the latest track; a call comes before those within it */
    vec_u32 open;
};

/* `finder` starts zeroed. */
int call_finder_init(struct call_finder *finder, struct display *display, struct error *err);
void call_finder_free(struct call_finder *finder);
/* Without `with_head`, the process and the thread count as calls only for samples that have no
 * frames.
 */
void call_finder_run(struct call_finder *finder, const struct timeline *timeline,
                     const struct track *track, bool with_head);
