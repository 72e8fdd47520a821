/* Decides which frame of each sample counts towards the notices about missing names. */
#pragma once

#include "symbols/symbolizer.h"
#include "tally/tally.h"

/* The arrays are by site. */
struct missing_name_hits {
    const struct tally *tally;
    uint32_t metric; /* it weighs the samples */
    uint64_t sample_count, all_hits;
    uint64_t *leaf_hits;
    bool *is_lacking; /* for the caller to set, as it names the sites */
};

void missing_name_hits_init(struct missing_name_hits *hits, const struct tally *tally,
                            uint32_t metric);
void missing_name_hits_free(struct missing_name_hits *hits);

/* Tells the symbolizer of the samples whose leaf lacks nothing, but one of whose callers does. */
void missing_name_hits_add_callers(const struct missing_name_hits *hits,
                                   struct symbolizer *symbolizer);
