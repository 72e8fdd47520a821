/* Knows some writers of perf maps by the names that they give. */
#pragma once

#include "runtime/perf_map/perf_map.h"

/* Whether the line shows its map to be by a runtime that writes each line as it makes the code. */
bool writer_flushes_lines(const struct perf_map_line *line);
