/* Compares two profiles, and decides whether the new one is a regression. */
#pragma once

#include <math.h>

#include "analysis/blame.h"
#include "analysis/wait_kind.h"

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
    OBSTACLE_EVEN_GROWTH, /* the cost per second grew, and so may the load have */
    OBSTACLE_FEW_SAMPLES,
    OBSTACLE_LOST_SAMPLES, /* or missed ones */
    OBSTACLE_NOISE,
    OBSTACLE_VARYING_CALLS, /* from one run of a side to the next */
    OBSTACLE_NO_CALLS,
    OBSTACLE_UNCOUNTED_CALLS, /* on the new side alone */
    OBSTACLE_INTERRUPTED,     /* set by whoever stopped the runs early */
};

/* The chance of a false alarm that one comparison may take, over all functions and all looks. */
#define DIFF_FALSE_ALARM_RATE 0.008
#define DIFF_DEFAULT_THRESHOLD 0.02
#define FIRM_PASS_BOUND 2.5 /* in thresholds: a firm pass has ruled out growth of that size */
#define BLIND_SHARE 0.25    /* interleaved runs that would miss this much say nothing */

struct diff_options {
    double threshold; /* a share of the base's total cost */
    double alpha;     /* the chance of a false alarm that this look may take */
    bool paired;      /* the sides have equally many runs, and the i-th of each ran together */
    /* The length of a run whose waiting is judged too, or 0. CPU time that is slight beside it
     * needs no more runs. */
    double run_time;
};

/* What a finding is measured in, and against. */
struct basis {
    const char *metric;
    enum quantity quantity;
    double whole;     /* the base's cost per run, of which changes are shares */
    double threshold; /* such a share */
    bool paired;
    const struct cost_input *inputs;
    const struct cost_table *table; /* has the finding's functions; NULL if it names none */
    bool is_idle;  /* the base did so little that changes are amounts, and not shares of it */
    bool is_exact; /* it is a count of calls; see analysis/call_gate.h */
};

struct finding {
    uint32_t function; /* NO_FUNCTION for the run as a whole */
    enum cause cause;
    uint32_t callee;
    vec_u32 callers; /* on the path that grew most, the root first */
    struct estimate estimate;
    const struct basis *basis;
    /* Of waiting and memory: the place in the new build, where `line` is not 0. */
    const char *file;
    uint32_t line;
    enum wait_kind wait;
};

typedef VEC(struct finding) vec_finding;

/* The worst first. They all have one quantity. */
void findings_sort(vec_finding *findings);
void findings_free(vec_finding *findings);

struct diff {
    struct cost_table table;
    struct controls controls;
    struct diff_options options;
    struct basis basis;

    enum verdict verdict;
    enum obstacle obstacle;
    vec_finding regressions; /* the worst first */
    vec_finding suspects;    /* what an inconclusive verdict is about */
    bool is_firm;            /* more runs are unlikely to change the verdict */
    bool has_open_checks;    /* those of whole runs, such as of waiting, need more runs */
    size_t runs_needed;      /* a side, to settle an inconclusive verdict; 0 if runs will not do */
    double seconds_needed;   /* a side, for enough samples; 0 if time will not do */

    struct estimate total; /* as measured */
    /* The growth that 19 comparisons in 20 would catch: in the noisiest function, and the median.
     */
    double detectable, typically_detectable;
    double samples[SIDE_COUNT];
    double lost_share[SIDE_COUNT]; /* of the samples that were due, those lost or missed */
};

/* It keeps `inputs`. */
struct diff *diff_new(const struct cost_input *inputs, const struct diff_options *options);
void diff_free(struct diff *diff);
DEFINE_FREEP(diff)

/* `table` starts zeroed. Its functions are named and paired as those of a diff are. */
void diff_build_table(struct cost_table *table, const struct cost_input *inputs);
/* Appends the parts that grew by that many of their margins, or that shrank so if it is negative.
 */
void diff_list_changed_paths(const struct diff *diff, double margins, path_set *changed);

/* Whether costs are per second, and their total clearly grew by more than the threshold. */
bool diff_rate_grew(const struct diff *diff);

/* Whether the command nearly only waits, so that shares of its CPU time say nothing. */
static inline bool diff_is_negligible(const struct diff *diff)
{
    return diff->options.run_time > 0 &&
           fmax(diff->table.total[SIDE_BASE], diff->table.total[SIDE_NEW]) <
               DIFF_DEFAULT_THRESHOLD * diff->options.run_time;
}

/* "pass", "regression" or "inconclusive". */
const char *verdict_name(enum verdict verdict);
