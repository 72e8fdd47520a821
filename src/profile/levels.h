/* Orders and thins series of levels. */
#pragma once

#include "profile/profile.h"

/* By series, and then by time. */
void levels_sort(vec_level *levels);
bool levels_share_series(const struct level *a, const struct level *b);

/*
 * Sorts, and leaves at most `count` if the number of series allows it. Each series keeps its first
 * level, and the lowest, the highest and the last of each step of time.
 */
void levels_thin(vec_level *levels, size_t count);
