/* The distributions and summaries that a comparison of runs needs. */
#pragma once

#include <stddef.h>

/* Student's t with `df` degrees of freedom, which need not be whole. With 1 it is Cauchy's. */
double student_density(double t, double df);
/* The chance of a value above `t`. */
double student_tail(double t, double df);
/* The value that has that chance above it. `tail` is above 0 and at most a half. */
double student_critical(double tail, double df);

struct summary {
    double centre;
    double variance; /* of one value, so that the centre's is variance / count */
    double df;
};

/* `count` is at least 1. The variance of a single value is 0, with no degree of freedom. */
struct summary summary_plain(const double *values, size_t count);
/* Yuen's trimmed mean, which a few wild values cannot move. It is the plain one for short lists. */
struct summary summary_trimmed(const double *values, size_t count);

/* Sorts `values`, and takes the lower of the middle two. 0 for none. */
double median_low(double *values, size_t count);

static inline double square(double x)
{
    return x * x;
}
