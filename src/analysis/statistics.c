/* Computes Student's t distribution, and means that resist outliers. */
#include "analysis/statistics.h"

#include <math.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "base/vec.h"

#define TRIMMED_SHARE 0.125 /* of the values, at each end */

static double log_beta(double a, double b)
{
    return lgamma(a) + lgamma(b) - lgamma(a + b);
}

static double off_zero(double x)
{
    return fabs(x) < 1e-300 ? 1e-300 : x;
}

/* The regularised incomplete beta function, as a continued fraction by Lentz's method. */
static double incomplete_beta(double x, double a, double b)
{
    if (x <= 0 || x >= 1)
        return x >= 1;
    if (x > (a + 1) / (a + b + 2))
        return 1 - incomplete_beta(1 - x, b, a);
    double fraction = 1, upper = 1, lower = 0;
    for (int step = 1; step < 1000; step++) {
        double m = floor(step / 2.0);
        double term = step % 2 ? -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
                               : m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));
        lower = 1 / off_zero(1 + term * lower);
        upper = off_zero(1 + term / upper);
        fraction *= upper * lower;
        if (fabs(upper * lower - 1) < 1e-12)
            break;
    }
    return exp(a * log(x) + b * log1p(-x) - log_beta(a, b)) / (a * fraction);
}

double student_density(double t, double df)
{
    return exp(-(df + 1) / 2 * log1p(t * t / df) - log_beta(df / 2, 0.5)) / sqrt(df);
}

double student_tail(double t, double df)
{
    double beyond = incomplete_beta(df / (df + t * t), df / 2, 0.5) / 2;
    return t > 0 ? beyond : 1 - beyond;
}

double student_critical(double tail, double df)
{
    /* The tail is convex to the right of 0, so Newton's steps from there never overshoot. */
    double t = 0;
    for (int step = 0; step < 200; step++) {
        double advance = (student_tail(t, df) - tail) / student_density(t, df);
        t += advance;
        if (advance <= 1e-9 * t)
            break;
    }
    return t;
}

struct summary summary_plain(const double *values, size_t count)
{
    struct summary summary = { .df = (double)count - 1 };
    for (size_t i = 0; i < count; i++)
        summary.centre += values[i] / (double)count;
    for (size_t i = 0; count > 1 && i < count; i++)
        summary.variance += square(values[i] - summary.centre) / summary.df;
    return summary;
}

static int compare_values(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

struct summary summary_trimmed(const double *values, size_t count)
{
    size_t cut = (size_t)(TRIMMED_SHARE * (double)count), kept = count - 2 * cut;
    if (!cut)
        return summary_plain(values, count);
    AUTO_FREE double *sorted = alloc_copy(values, count * sizeof(*values));
    qsort(sorted, count, sizeof(*sorted), compare_values);
    struct summary summary = summary_plain(sorted + cut, kept);
    /* The trimmed mean's error follows from the values with their ends pulled in, not left out. */
    for (size_t i = 0; i < cut; i++) {
        sorted[i] = sorted[cut];
        sorted[count - 1 - i] = sorted[count - 1 - cut];
    }
    struct summary pulled_in = summary_plain(sorted, count);
    summary.variance =
        pulled_in.variance * pulled_in.df * (double)count / ((double)kept * summary.df);
    return summary;
}

double median_low(double *values, size_t count)
{
    if (!count)
        return 0;
    qsort(values, count, sizeof(*values), compare_values);
    return values[(count - 1) / 2];
}
