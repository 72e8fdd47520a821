/* Marks the native frames that an interpreter's own frames stand for, so that they are hidden. */
#pragma once

#include "base/map.h"
#include "runtime/walked_file.h"

/* For one export. It starts zeroed but for the first two. */
struct walked_plumbing {
    const struct walked_language *language;
    struct profile *profile;
    struct map binary_by_module;
    struct map verdicts; /* by frame */
};

void walked_plumbing_free(struct walked_plumbing *plumbing);
/* Ignores a file that is no interpreter. */
void walked_plumbing_add_file(struct walked_plumbing *plumbing, struct binary *binary);
/* The root comes first. */
void walked_plumbing_mark(struct walked_plumbing *plumbing, uint32_t *frames, size_t count);
