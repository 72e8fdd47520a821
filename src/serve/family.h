/* Takes one family of metrics out of a profile, since a collector keeps each by itself. */
#pragma once

#include "profile/profile.h"

#define FAMILY_HEAP "heap"

/* A bit for each of the profile's metrics that is of the family. */
uint32_t family_metrics(const struct profile *profile, const char *family);
/* Those of them that are levels. */
uint32_t family_levels(const struct profile *profile, const char *family);
/* A copy with only those metrics, and the samples that have any of them. It has no events. */
struct profile *family_keep(const struct profile *profile, uint32_t metrics);
