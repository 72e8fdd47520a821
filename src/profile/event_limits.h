/* Bounds the number of a profile's events. Counts and durations of spans stay exact. */
#pragma once

#include "profile/profile.h"

enum {
    MAX_SPANS = 100000,    /* beyond that, the shorter ones of the commonest names are summed */
    MAX_SPAN_SUMS = 20000, /* beyond that they lose labels, and at last the rarest names */
    MAX_MARKERS = 100000,  /* later ones are only counted */
    MAX_LEVELS = 100000,   /* beyond that, each series keeps its extremes in ever longer steps */
};

#define SPAN_NAME_OTHER "[other]"

/* To be called after events were added. It takes time only when a limit is passed. */
void events_limit(struct profile *profile);
/* Makes one of the sums that have equal labels. */
void events_join_sums(struct profile *profile);
/* Sums all but `kept` of the single spans. */
void events_sum_spans(struct profile *profile, size_t kept);
