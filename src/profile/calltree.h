/* Sums a display's paths into a tree of calls. */
#pragma once

#include "profile/display.h"

struct call_node {
    uint32_t name; /* meaningless for the root */
    uint32_t parent;
    uint32_t first_child, next_sibling; /* 0 for none; siblings go by falling total, then by name */
    int64_t self, total;                /* of the display's metric */
};

/* Node 0 is the root, above all processes. A node comes after its parent. */
struct calltree {
    VEC(struct call_node) nodes;
    vec_u32 node_of_sample; /* 0 for a sample whose value is 0, which is left out */
};

/* `tree` starts zeroed. */
void calltree_build(struct calltree *tree, struct display *display);
void calltree_free(struct calltree *tree);

/*
 * Walks depth first without recursion, since stacks can be very deep. Returns the node after
 * `node`, or 0 at the end, and keeps `depth` up to date. Without `descend` it skips the node's
 * children.
 */
uint32_t calltree_next(const struct calltree *tree, uint32_t node, bool descend, size_t *depth);
