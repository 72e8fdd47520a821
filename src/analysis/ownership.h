/* Decides which function answers for each call path, so that reshaped code is no growth. */
#pragma once

#include "analysis/cost_table.h"

/* The call tree that both sides share: the parent of each place. Place 0 is the root. */
typedef vec_u32 place_parents;

/* Sets `start`, `common`, `owner` and `place` of every call path. `parents` starts empty. */
void ownership_assign(struct cost_table *table, place_parents *parents);
