/*
 * Measures the machine's speed in each run by the parts of the program that did not change.
 * A part is a stretch of the call tree, and a path set is the call paths that are being tested.
 */
#pragma once

#include "analysis/ownership.h"

/* Code that wanders from run to run does so from sitting to sitting too, by this much of that. */
#define SITTING_PER_EXCESS 0.7

/* Per second, code that costs that many times more was idle before, and is no measure of the load.
 */
#define MAX_LOAD_FACTOR 10

typedef vec_u32 path_set;

struct part {
    uint32_t place;
    uint32_t owner;  /* of its costliest call path */
    double *series;  /* its cost in each run */
    double variance; /* of one run, as a share of its cost, once the machine's speed is taken out */
    double excess_variance; /* how much of that is beyond a typical part of its size */
};

struct controls {
    const struct cost_table *table;
    bool paired; /* the i-th runs of the two sides ran one after the other */
    VEC(struct part) parts;
    vec_u32 part_of_path;
    vec_u32 shared_depth; /* for each two parts, the length of the path that both lie on */
    double dispersion;    /* a typical part's variance, over that of independent samples */
    double speed_spread;  /* the machine's own variation between runs, as a standard deviation */
};

/* `controls` starts zeroed, and keeps `table`. */
void controls_build(struct controls *controls, const struct cost_table *table,
                    const place_parents *parents, bool paired);
void controls_free(struct controls *controls);

/* The machine's speed as the parts outside a path set show it. */
struct speed_estimate {
    double *series;  /* the relative cost of the same work in each run; 1 on average in the base */
    double drift;    /* its average in the new runs */
    double variance; /* of one run's value */
    double scatter;  /* how far parts stray from the drift, beyond what their runs explain */
    double share;    /* of the whole cost, in the parts that agree on the drift */
    size_t causes;   /* how many separate changes it would take to move all those parts alike */
};

/* False if too little lies outside the path set. Else the caller frees the series. */
bool controls_measure(const struct controls *controls, const path_set *paths,
                      struct speed_estimate *speed);

/* The chances of a change of speed between the sides, as a logarithm, from the machine alone. */
struct drift_prior {
    double scale, df;
};

struct drift_prior controls_drift_prior(const struct controls *controls);
/* The chance that a part changed, times the density of changes of that size. */
double controls_change_density(double log_ratio);
