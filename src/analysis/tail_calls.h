/* Finds the functions that one side may have run without a trace in its stacks. */
#pragma once

#include "analysis/cost_table.h"

/* Sets FUNCTION_MAYBE_HIDDEN. */
void tail_calls_mark(struct cost_table *table);
