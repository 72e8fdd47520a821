/* What --group-by needs of a profile: that its keys occur, and are labels. */
#pragma once

#include "base/map.h"
#include "profile/copier.h"
#include "profile/shape.h"

/* Refuses what is wrong whatever the profile. */
int grouping_check(const vec_text *keys, struct error *err);
/* Fails, and lists the keys that do occur, if no sample or span of the profiles has one of `keys`.
 */
int grouping_check_occurrence(const vec_text *keys, const struct profile *const *profiles,
                              size_t profile_count, struct error *err);

/*
 * Adds to `copy`, a label set of `copier->to`, the keys that it has only by implication: its
 * spans' attributes, and the number of a first run. `spans` is the index of `copier->from`.
 */
uint32_t grouping_complete_labels(const vec_text *keys, struct copier *copier,
                                  const struct map *spans, uint64_t span_number, uint32_t copy);
