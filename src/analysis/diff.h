/* Compares two profiles, and decides whether the new one is a regression. */
#pragma once

#include "analysis/blame.h"

enum verdict {
    VERDICT_PASS,
    VERDICT_REGRESSION,
    VERDICT_INCONCLUSIVE,
};

/* Why a verdict is inconclusive. */
enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_WEAK_EVIDENCE,
    OBSTACLE_DOMINANT, /* most of a stored profile grew, and so may the machine's slowness have */
    OBSTACLE_FEW_SAMPLES,
    OBSTACLE_LOST_SAMPLES,
    OBSTACLE_NOISE,
    OBSTACLE_INTERRUPTED, /* set by whoever stopped the runs early */
};

/* The chance of a false alarm that one comparison may take, over all functions and all looks. */
#define DIFF_FALSE_ALARM_RATE 0.008
#define DIFF_DEFAULT_THRESHOLD 0.02

struct diff_options {
    double threshold; /* a share of the base's total cost */
    double alpha;     /* the chance of a false alarm that this look may take */
    bool paired;      /* the sides have equally many runs, and the i-th of each ran together */
};

struct finding {
    uint32_t function;
    enum cause cause;
    uint32_t callee;
    vec_u32 callers; /* on the path that grew most, the root first */
    struct estimate estimate;
};

typedef VEC(struct finding) vec_finding;

struct diff {
    struct cost_table table;
    struct controls controls;
    struct diff_options options;

    enum verdict verdict;
    enum obstacle obstacle;
    vec_finding regressions; /* the worst first */
    vec_finding suspects;    /* what an inconclusive verdict is about */
    bool is_firm;            /* more runs are unlikely to change the verdict */
    size_t runs_needed;      /* a side, to settle an inconclusive verdict; 0 if runs will not do */

    struct estimate total; /* as measured */
    /* The growth that 19 comparisons in 20 would catch: in the noisiest function, and the median.
     */
    double detectable, typically_detectable;
    double samples[SIDE_COUNT], lost_share[SIDE_COUNT];
};

struct diff *diff_new(const struct cost_input *inputs, const struct diff_options *options);
void diff_free(struct diff *diff);
DEFINE_FREEP(diff)

/* "pass", "regression" or "inconclusive". */
const char *verdict_name(enum verdict verdict);
