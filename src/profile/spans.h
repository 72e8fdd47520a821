/* Counts and finds a profile's spans. */
#pragma once

#include "base/map.h"
#include "profile/profile.h"

enum {
    MAX_SPAN_DEPTH = 1000, /* parents are followed this far, since a file may hold a cycle */
};

/* Stops at the limits of its type. */
int64_t span_duration(const struct span *span);
/* "" if it has none. */
const char *span_name(const struct profile *profile, const struct span *span);

struct span_sum span_sum_of(const struct span *span);
/* `sum` may start zeroed. */
void span_sum_add(struct span_sum *sum, const struct span_sum *more);

/* Maps the number of each single span to a pointer to it. */
void spans_index(const struct profile *profile, struct map *index);
/* The number of the span that a sample with these labels lies in, or 0. */
uint64_t spans_number_of(const struct profile *profile, uint32_t labels);
/* The span's attribute, or else that of the nearest span around it. NULL if none has it. */
const struct label *spans_find_attribute(const struct profile *profile, const struct map *index,
                                         uint64_t number, const char *key);
