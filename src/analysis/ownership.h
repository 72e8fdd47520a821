/* Decides which function answers for each trail, so that reshaped code is not taken for growth. */
#pragma once

#include "analysis/ledger.h"

/* The call tree that both sides share: the parent of each place. Place 0 is the root. */
typedef vec_u32 place_parents;

/* Sets `start`, `common`, `owner` and `place` of every trail. `parents` starts empty. */
void ownership_assign(struct ledger *ledger, place_parents *parents);
