/* Disassembles the functions that hold some sampled addresses. */
#pragma once

#include "annotate/line_costs.h"
#include "symbols/symbolizer.h"

struct instruction {
    uint64_t vaddr, size;
    uint32_t text;  /* a string of `names` */
    uint32_t chain; /* a stack of `names`: its function, and those inlined into that */
    struct cost cost;
};

struct instructions {
    VEC(struct instruction) all; /* by address */
    struct profile *names;
};

/* `sampled` has sorted vaddrs. `instructions` starts zeroed. */
int instructions_read(struct instructions *instructions, struct binary *binary,
                      const vec_u64 *sampled, struct symbolizer *symbolizer, struct error *err);
void instructions_free(struct instructions *instructions);
/* The one that has a byte at that address, or NULL. */
struct instruction *instructions_find(const struct instructions *instructions, uint64_t vaddr);
/* For sorting and searching a vec_u64. */
int instructions_compare_vaddrs(const void *left, const void *right);
