/* Keeps the latest windows in memory, compressed. */
#pragma once

#include "base/buffer.h"
#include "formats/windows.h"

/* Never changed, so any thread may read it. References are counted on the loop alone. */
struct packed_window {
    struct stretch stretch;
    struct buffer pprof;
    unsigned references;
};

struct packed_window *packed_window_new(const struct profile *profile);
struct packed_window *packed_window_ref(struct packed_window *window);
void packed_window_unref(struct packed_window *window);

/* A zeroed one is empty. */
struct recent_windows {
    VEC(struct packed_window *) windows; /* the oldest first */
    size_t bytes;
};

/* Takes a reference. */
void recent_windows_add(struct recent_windows *recent, struct packed_window *window);
/* For another thread to read: all of `recent`, and then the open window. */
struct recent_windows recent_windows_snapshot(const struct recent_windows *recent,
                                              const struct profile *open_window);
/* Lets go of the oldest windows, but never of the last. */
void recent_windows_trim(struct recent_windows *recent, int64_t max_age_ns, size_t max_bytes);
void recent_windows_free(struct recent_windows *recent);
