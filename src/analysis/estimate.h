/* Estimates how much a path set of the program grew, and how surely. */
#pragma once

#include "analysis/controls.h"

#define ASSUMED_DF 30 /* of a variance that is assumed, not measured */

/* All costs are per run. */
struct estimate {
    double cost[SIDE_COUNT]; /* as measured */
    double growth;           /* with the machine's speed taken out */
    double error, df;        /* the growth's standard error */
    double lasting_error;    /* the part of it that more runs would not shrink */
    double p;                /* the chance of evidence this strong without any growth */
    bool testable;           /* false where stored profiles cannot tell growth from drift */
};

struct estimate estimate_path_set(const struct controls *controls, const path_set *paths);
/* The same with no allowance for the machine's speed. */
struct estimate estimate_as_measured(const struct controls *controls, const path_set *paths);
/* For exact figures such as run times: `series` has the base's runs, then the new ones. */
struct estimate estimate_series(const double *series, const size_t runs[SIDE_COUNT], bool paired);
/* The same for interleaved runs, without the few pairs that differ most wildly. */
struct estimate estimate_trimmed_series(const double *series, const size_t runs[SIDE_COUNT],
                                        bool paired);
/* If one side has a single run and the other's runs vary widely, assumes that variance of both. */
void estimate_borrow_spread(struct estimate *estimate, const double *series,
                            const size_t runs[SIDE_COUNT]);
/* Gives an estimate from a single run the error that is usual between runs. */
void estimate_assume_spread(struct estimate *estimate);
/* Adds `weight` times an independent growth. */
void estimate_add(struct estimate *estimate, const struct estimate *more, double weight);

/* Half the width of the 95% interval. Infinite if nothing is known of the error. */
double estimate_margin(const struct estimate *estimate);
