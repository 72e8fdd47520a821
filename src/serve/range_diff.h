/* Compares two stretches of time, as `hotwalk diff` does. */
#pragma once

#include "analysis/cost_table.h"
#include "formats/format.h"

/* `format` is one of comparison_formats. It may change the profiles. */
int range_diff_render(const struct format *format, struct profile *const profiles[SIDE_COUNT],
                      const struct shaping shapings[SIDE_COUNT], struct buffer *out,
                      struct error *err);
