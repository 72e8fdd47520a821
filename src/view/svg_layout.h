/* Sums a flame graph's data into a tree, and places the frames that are wide enough to see. */
#pragma once

#include "view/flame_data.h"

struct svg_box {
    uint32_t function; /* meaningless for the root */
    uint32_t depth;
    bool inlined;             /* in every sample */
    double costs[MAX_INPUTS]; /* with the callees, and scaled to a count, nanoseconds or bytes */
    double x, width;          /* as shares of the root */
};

struct svg_layout {
    VEC(struct svg_box) boxes; /* the root first; empty if nothing has a cost */
    uint32_t row_count;
};

/*
 * `layout` starts zeroed. In a comparison each path is as wide as the larger of its two costs, so
 * that both what appeared and what vanished have room.
 */
void svg_layout_build(struct svg_layout *layout, const struct flame_data *data, double min_width);
void svg_layout_free(struct svg_layout *layout);
