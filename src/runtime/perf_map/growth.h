/* Dates the parts of a file that is only appended to, by how long it was at each look. */
#pragma once

#include <sys/stat.h>

#include "base/vec.h"

/* What was appended between two looks. Times are on the monotonic clock. */
struct growth_step {
    uint64_t size;      /* of the file after it */
    int64_t absent_ns;  /* none of it was there */
    int64_t written_ns; /* its last write was no earlier */
    int64_t present_ns; /* all of it was there */
};

struct growth {
    VEC(struct growth_step) steps;
    int64_t looked_ns; /* starts as when the file was last known to be empty, or INT64_MIN */
};

/* Notes a status that was taken between `before_ns` and now. */
void growth_note(struct growth *growth, const struct stat *status, int64_t before_ns);
/* The step that made the file at least that long, which it must have become. */
const struct growth_step *growth_step_to(const struct growth *growth, uint64_t size);
void growth_free(struct growth *growth);

/* NULL while the file is empty. */
static inline const struct growth_step *growth_last(const struct growth *growth)
{
    return growth->steps.len ? &growth->steps.items[growth->steps.len - 1] : NULL;
}

static inline uint64_t growth_size(const struct growth *growth)
{
    return growth->steps.len ? growth_last(growth)->size : 0;
}
