/* Recognises the functions that go by another name in the new profile. */
#pragma once

#include "analysis/cost_table.h"

/* For each function, the one that took its place, or itself. The caller frees the array. */
struct successor *matching_find_successors(const struct cost_table *table,
                                           const struct cost_input inputs[SIDE_COUNT]);
