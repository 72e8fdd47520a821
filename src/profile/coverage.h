/* Knows which parts of a profile's time were recorded, and which are gaps. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* The profile's duration without its gaps. */
int64_t coverage_recorded_ns(const struct profile *profile);

/* Adds the time between two profiles to the gaps. Call it before the sum's own time changes. */
void coverage_merge(struct profile *sum, const struct profile *more);
/* Makes gaps of the parts of `wanted` that lie before and after the profile. */
void coverage_widen(struct profile *profile, struct stretch wanted);
/* Drops what lies outside the profile's own time from its gaps. */
void coverage_trim(struct profile *profile);
/* Adds a gap from a file, unless it is empty or out of order. */
void coverage_add_stored(struct profile *profile, struct stretch gap);

/* Appends a notice of when the gaps were. False if there are none. */
bool coverage_describe(const struct profile *profile, struct buffer *out);
