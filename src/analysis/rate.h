/* Decides whether two profiles are compared per run, or per second of recorded time. */
#pragma once

#include "analysis/cost_table.h"

/*
 * How long each side was recorded, if the two are stretches of a target's life and so have no
 * amount of work in common. Else both are 0.
 */
void rate_find_seconds(const struct cost_input inputs[SIDE_COUNT], double seconds[SIDE_COUNT]);

/* What turns a side's cost per run in that metric into the table's cost. */
double rate_factor(const struct cost_table *table, enum side side, const struct display *display,
                   uint32_t metric);
/* False for a metric that does not grow with the length of a recording, such as peak memory. */
bool rate_suits(const struct profile *profile, uint32_t metric);
