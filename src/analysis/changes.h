/* Lists the figures that accompany a verdict: the functions that changed most, and run totals. */
#pragma once

#include "analysis/diff.h"

struct change {
    uint32_t function;
    struct estimate self, total;
    bool is_leading; /* among the few that a short table shows */
};

enum usage {
    USAGE_CPU,
    USAGE_WALL,
    USAGE_PEAK,
    USAGE_COUNT,
};

struct changes {
    VEC(struct change) functions; /* the largest change of own cost first */
    size_t left_out;              /* functions that changed less than any listed */
    struct estimate drift; /* of stored runs: a share, in `growth`; not testable if unknown */
    bool has_usage;        /* both sides are runs of a command */
    struct estimate usage[USAGE_COUNT];
};

/* `changes` starts zeroed. The inputs are those of the diff. */
void changes_find(struct changes *changes, const struct diff *diff,
                  const struct cost_input inputs[SIDE_COUNT]);
void changes_free(struct changes *changes);
