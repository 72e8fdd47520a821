/* Shows the sums of --group-by as text for people. */
#pragma once

#include "profile/display.h"

/*
 * A table for each key of the display's --group-by. Without any, a profile's spans get one. Each
 * follows an empty line. Names are cut to `columns` unless it is 0.
 */
void group_tables_add(const struct display *display, size_t max_rows, size_t columns,
                      struct buffer *out);
/*
 * The same for the base and the new profile of a comparison, with a column for each. A side's costs
 * are divided by its extent: its number of runs, or of seconds.
 */
void group_tables_add_pair(const struct display *base, const struct display *new,
                           const double extents[2], size_t columns, struct buffer *out);
