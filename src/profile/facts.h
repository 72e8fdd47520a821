/* Facts in sums and in files. profile.h has what sets one and what gets its text. */
#pragma once

#include "profile/profile.h"

/* In a slice of a recording: since when live memory counts, which may be before the slice. */
#define FACT_LIVE_SINCE "live_since"

/* NULL if there is none with that key. */
const struct fact *facts_find(const struct profile *profile, const char *key);
/*
 * Lists the values of `more` that the sum lacks, as far as there is room. A host or the like that
 * only one of them has gains the value "unknown". Call it before adding the samples of `more`.
 */
void facts_merge(struct profile *sum, const struct profile *more);
/* Adds a fact from a file, which holds only the text of its list. */
void facts_add_stored(struct profile *profile, uint32_t key, uint32_t value);
