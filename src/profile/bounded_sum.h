/*
 * Sums profiles within a bound on memory. Past the bound it gives up detail step by step, and at
 * last counts the stacks that matter least to any metric as "[other]". Totals stay exact.
 */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* Each leaves out what those before it do, and more. */
enum detail {
    DETAIL_ALL,
    DETAIL_NO_TIMES,
    DETAIL_NO_SINGLE_SPANS, /* nor markers, and fewer levels */
    DETAIL_NO_IDS,          /* nor the labels that label_keys.def calls dispensable */
    DETAIL_NO_LINES,        /* nor addresses */
};

#define FUNCTION_OTHER "[other]"
/* A fact of a sum that has rounded its times, before giving them up. */
#define FACT_TIME_STEP "time_step_ms"

struct bounded_sum {
    struct profile *profile; /* NULL while nothing was added */
    enum detail detail;
    uint64_t folded; /* how many ticks of the timer are in "[other]" */
    int64_t step_ns; /* to which times were rounded down; or 0 */
};

/* Fails, and changes nothing, where profile_merge would. */
int bounded_sum_add(struct bounded_sum *sum, const struct profile *more, size_t max_bytes,
                    struct error *err);
/* The same for the slices of one recording, in turn. Their metrics always agree. */
void bounded_sum_add_slice(struct bounded_sum *sum, const struct profile *slice, size_t max_bytes);
void bounded_sum_free(struct bounded_sum *sum);

size_t profile_footprint(const struct profile *profile);
/* A copy with less detail. */
struct profile *profile_coarsen(const struct profile *profile, enum detail detail);
