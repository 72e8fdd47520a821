/* Two profiles as one table: what each call path cost in each run of each side. */
#pragma once

#include "profile/display.h"

enum side {
    SIDE_BASE,
    SIDE_NEW,
    SIDE_COUNT,
};

#define for_each_side(side) for (enum side side = SIDE_BASE; (side) < SIDE_COUNT; (side)++)

#define NO_FUNCTION UINT32_MAX
#define METRIC_PEAK "peak"
#define METRIC_HEAP_PEAK "heap_peak"

enum function_flag {
    FUNCTION_TASK = 1, /* a process, a thread or "[truncated]": no code, and never a cause */
    FUNCTION_INTERPRETED = 2,
    FUNCTION_LIBRARY = 4, /* known to be the same code on both sides, and not the program's own */
    FUNCTION_REBUILT = 8, /* in a file that is known to differ between the sides */
    FUNCTION_ADRIFT = 16, /* known only by an address, which another build may have shifted */
    FUNCTION_KERNEL = 32,
    FUNCTION_UNNAMED = 64,
    FUNCTION_SYSTEM = 128,   /* in a library of the system's, whatever is known of its build */
    FUNCTION_PLUMBING = 256, /* starts a program or an interpreter, or is internal to a library */
    FUNCTION_MAYBE_HIDDEN = 512, /* only one side shows it, but a tail call could explain that */
};

/* Why a function of the base is guessed to be one that has another name in the new profile. */
enum evidence {
    EVIDENCE_NONE,
    EVIDENCE_NAME,    /* one name holds the other's words, or only the file differs */
    EVIDENCE_CODE,    /* the samples fell on the same instructions or lines */
    EVIDENCE_CALLEES, /* both call the same functions of the program, in like shares */
    EVIDENCE_ORDER,   /* of functions without symbols, in their file */
    EVIDENCE_PROCESS, /* each side has a process or a thread that the other lacks */
};

struct successor {
    uint32_t function;
    enum evidence evidence;
};

struct function {
    const char *names[SIDE_COUNT]; /* without compiler suffixes; NULL on a side that lacks it */
    unsigned flags;
    const char *guess; /* "decode (guess: was parse)" if the two names differ, else NULL */
    enum evidence evidence;
    /* Per run or per second, as every cost here is. */
    double self[SIDE_COUNT], total[SIDE_COUNT];
};

struct charge {
    uint32_t run; /* the base's runs come first, then the new ones */
    double cost;
};

struct call_path {
    const uint32_t *functions; /* the root first */
    size_t len;
    VEC(struct charge) charges;
    double cost[SIDE_COUNT];
    /* Set by analysis/ownership.h. */
    size_t start;   /* the callers before this index are left out, since the callee only moved */
    vec_u32 common; /* the functions from there on, less the calls that only one side makes */
    uint32_t owner; /* the function that answers for the cost */
    uint32_t place; /* in the call tree that both sides share */
};

struct cost_input {
    struct display *display;
    vec_u32 runs; /* the numbers of the runs to use, in order; empty for all */
};

/* What is known of a side's samples that stand for several ticks each. All zero if it has none. */
struct thinning {
    double tick_cost;  /* the cost of one tick */
    double max_weight; /* the most ticks in one sample */
    double variance;   /* what they add to the variance of the count of all ticks, in all runs */
};

struct cost_table {
    VEC(struct function) functions;
    VEC(struct call_path) paths;
    size_t runs[SIDE_COUNT]; /* at least 1 */
    double total[SIDE_COUNT];
    double seconds[SIDE_COUNT]; /* recorded; 0 where whole runs are compared */
    bool per_second;            /* costs are per second of those, and not per run */

    enum quantity quantity;         /* costs are counts, nanoseconds or bytes */
    bool follows_speed;             /* a slower machine raises them */
    bool may_drift;                 /* and all alike, so one part tells of another */
    double scale[SIDE_COUNT];       /* the cost of a value of 1 in the profile */
    double least_growth;            /* that sampling cannot have made; 0 if that is unknown */
    double sample_cost[SIDE_COUNT]; /* the cost that one sample stands for, on the whole */
    struct thinning thinning[SIDE_COUNT];
    bool ran_together; /* each pair ran at once, and its totals are the kernel's, not samples */

    vec_u32 function_of_name[SIDE_COUNT]; /* by the names of that side's display */
    struct interner texts, path_keys;
};

/* Adds the costs to a table that has only its functions. It holds nothing of the inputs. */
void cost_table_fill(struct cost_table *table, const struct cost_input inputs[SIDE_COUNT]);
/* Makes each function of the base one with its successor. */
void cost_table_join_functions(struct cost_table *table, const struct successor *successors);
void cost_table_free(struct cost_table *table);

/* The numbers of the runs that an input stands for. Empty for a profile without runs. */
void cost_table_list_runs(const struct cost_input *input, vec_u32 *numbers);
/*
 * Lists, for each label set, 1 + the place of its run among those, or 0 to leave its samples out.
 * Returns how many runs there are, which is 1 for a profile without any.
 */
size_t cost_table_place_label_sets(const struct cost_input *input, vec_u32 *places);

static inline size_t cost_table_run_count(const struct cost_table *table)
{
    return table->runs[SIDE_BASE] + table->runs[SIDE_NEW];
}

static inline size_t cost_table_first_run(const struct cost_table *table, enum side side)
{
    return side == SIDE_NEW ? table->runs[SIDE_BASE] : 0;
}

/* The cost that one sample stands for, in a part with this cost per run. */
double cost_table_sample_cost(const struct cost_table *table, enum side side, double cost);

/* The variance that counting independent samples gives to one run's `cost`. */
static inline double cost_table_sampling_variance(const struct cost_table *table, enum side side,
                                                  double cost)
{
    double sample_cost = cost_table_sample_cost(table, side, cost);
    return sample_cost * (cost + sample_cost / (double)table->runs[side]);
}

static inline const char *function_name(const struct function *function)
{
    return function->names[function->names[SIDE_NEW] ? SIDE_NEW : SIDE_BASE];
}

/* The name as graphs and tables show it, where a guessed pair has both of its names. */
static inline const char *function_label(const struct function *function)
{
    return function->guess ? function->guess : function_name(function);
}

/* Whether a reviewer of the program would know it by its name. */
static inline bool function_is_familiar(const struct function *function)
{
    return !(function->flags & (FUNCTION_TASK | FUNCTION_LIBRARY | FUNCTION_KERNEL |
                                FUNCTION_UNNAMED | FUNCTION_SYSTEM | FUNCTION_PLUMBING));
}

/* Adds the call path's cost in each run to `series`. */
static inline void call_path_add_to(const struct call_path *path, double *series)
{
    vec_for_each(charge, &path->charges)
        series[charge->run] += charge->cost;
}

/* The growth per run that a metric's own sampling cannot have made; 0 if that is unknown. */
double cost_table_least_growth(const struct profile *profile, uint32_t metric);
