/* Lists a total of a profile run by run. */
#pragma once

#include "analysis/cost_table.h"

typedef VEC(double) vec_double;

/* What the kernel counts for a whole command. */
enum usage {
    USAGE_CPU,
    USAGE_WALL,
    USAGE_PEAK,
    USAGE_COUNT,
};

/* Appends a value for each run. False, with nothing added, for a profile without runs. */
bool run_series_add_usage(vec_double *series, const struct cost_input *input, enum usage usage);
/* The same for the sum of a metric, if there is one. A profile without runs counts as one. */
bool run_series_add_metric(vec_double *series, const struct cost_input *input, const char *metric);
