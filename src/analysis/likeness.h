/* Weighs the signs, other than cost, that a function of the base has another name in the new. */
#pragma once

#include "analysis/cost_table.h"

struct likeness {
    const struct cost_table *table;
    /* By function: how its cost divides among its callees, its instructions and its lines. */
    struct fingerprint *fingerprints;
};

/* It keeps `table`, and learns only of the functions that one side lacks. */
void likeness_init(struct likeness *likeness, const struct cost_table *table,
                   const struct cost_input inputs[SIDE_COUNT]);
void likeness_free(struct likeness *likeness);

/* The strongest sign that the two are one function, or EVIDENCE_NONE. */
enum evidence likeness_find(const struct likeness *likeness, uint32_t before, uint32_t after);
