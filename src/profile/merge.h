/* Adds profiles together. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/*
 * Adds `more` to `sum`, which may be fresh from profile_new, or fails and leaves `sum` as it was.
 *
 * - The sum has the metrics that both have, and a notice names the others.
 * - Counts of samples taken at different rates are converted to the higher one.
 * - Of a metric that is a level, the values of the profile that ends later stand.
 * - A fact on which they differ lists its values.
 * - The runs of `more` are numbered after those of `sum`.
 * - The sum spans both in time, and keeps a timeline only if both have one.
 * - Spans, markers and levels are those of both, within their limits.
 */
int profile_merge(struct profile *sum, const struct profile *more, struct error *err);
