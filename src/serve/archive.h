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
struct archive {
    VEC(struct packed_window *) windows; /* the oldest first */
    size_t bytes;
};

/* Takes a reference. */
void archive_add(struct archive *archive, struct packed_window *window);
/* Lets go of the oldest windows, but never of the last. */
void archive_trim(struct archive *archive, int64_t max_age_ns, size_t max_bytes);
void archive_free(struct archive *archive);
