/* Judges exact counts of calls, which need no statistics as long as the runs of a side agree. */
#pragma once

#include "analysis/diff.h"

/* Whether the table holds such counts, of whole runs. */
bool call_gate_applies(const struct cost_table *table, const struct cost_input *inputs);
/* Without sampling error: its interval is only from how the runs differ. */
struct estimate call_gate_estimate(const struct diff *diff, const path_set *paths);
/* Sets the verdict. Each counted function is judged by itself, so that none hides another. */
void call_gate_decide(struct diff *diff);
