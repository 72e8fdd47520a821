/* Notices that are formatted, summed or stored. profile.h has what adds a plain one. */
#pragma once

#include "profile/profile.h"

__attribute__((format(printf, 2, 3))) void notices_printf(struct profile *profile,
                                                          const char *format, ...);
/* Adds those of `more` that the sum lacks, as far as there is room. */
void notices_merge(struct profile *sum, const struct profile *more);
/*
 * For a sum of a recording's slices, where an amount is true only of its own slice: keeps the first
 * notice of each topic, and says that it is of a part of the time.
 */
void notices_condense(struct profile *sum);
/* Adds a notice from a file, which holds only its text. */
void notices_add_stored(struct profile *profile, uint32_t text);
