/*
 * Interleaved runs are compared pair by pair, less what the controls say about each pair's speed.
 * Stored runs are divided by the controls' drift, and get a wider error for all that can differ
 * between two sittings. docs/verdicts.md explains both.
 */
#include "analysis/estimate.h"

#include <math.h>

#include "analysis/statistics.h"
#include "base/alloc.h"

#define LONE_RUN_SPREAD 0.02 /* assumed of a function's cost where there is one run */
#define LEAST_BORROWED_DF 2
#define MOST_BORROWED_DF 6

/* A machine that flips between two speeds can favour one side in a few pairs running. */
#define PAIR_SPREAD_GUESS 0.05
#define TOGETHER_SPREAD_GUESS 0.007

/* How strongly code follows the controls' speed, before the runs say otherwise. */
#define RESPONSE_GUESS 0.9
#define RESPONSE_SPREAD 0.5
#define RESPONSE_LIMIT 3.0

/* What may differ between two sittings, as shares of a path set's cost. */
#define SITTING_SPREAD 0.012
#define SITTING_PER_DRIFT 0.1
#define SITTING_PER_SCATTER 0.6

/* That unrelated parts change alike, as a compiler flag can make them. */
#define TWO_ALIKE_CHANCE 0.02
#define MANY_ALIKE_CHANCE 0.004
#define LONE_CONTROL_DOUBT 0.25
#define IMPLAUSIBLE_SPEEDUP 0.75
#define FEW_CONTROLS_SHARE 0.25

double estimate_margin(const struct estimate *estimate)
{
    return estimate->df > 0 ? student_critical(0.025, estimate->df) * estimate->error : INFINITY;
}

static void finish(struct estimate *estimate)
{
    estimate->testable = estimate->df > 0;
    if (estimate->testable && estimate->error > 0)
        estimate->p = student_tail(estimate->growth / estimate->error, estimate->df);
    else
        estimate->p = !(estimate->testable && estimate->growth > 0);
}

/* Adds an independent error, with Welch and Satterthwaite's degrees of freedom. */
static void add_error(struct estimate *estimate, double variance, double df)
{
    double own = square(estimate->error), sum = own + variance;
    if (own > 0 && variance > 0)
        estimate->df = square(sum) / (square(own) / estimate->df + square(variance) / df);
    else if (own == 0)
        estimate->df = df;
    estimate->error = sqrt(sum);
}

static struct estimate costs_of(const double *series, const size_t runs[SIDE_COUNT])
{
    return (struct estimate){
        .cost = { summary_plain(series, runs[SIDE_BASE]).centre,
                  summary_plain(series + runs[SIDE_BASE], runs[SIDE_NEW]).centre },
    };
}

static double *differences_of(const double *series, size_t pairs, double scale)
{
    double *differences = alloc_zeroed(pairs, sizeof(*differences));
    for (size_t i = 0; i < pairs; i++)
        differences[i] = scale * (series[pairs + i] - series[i]);
    return differences;
}

struct estimate estimate_series(const double *series, const size_t runs[SIDE_COUNT], bool paired)
{
    struct estimate estimate = costs_of(series, runs);
    estimate.growth = estimate.cost[SIDE_NEW] - estimate.cost[SIDE_BASE];
    if (runs[SIDE_BASE] > 1 && paired) {
        AUTO_FREE double *differences = differences_of(series, runs[SIDE_BASE], 1);
        struct summary summary = summary_plain(differences, runs[SIDE_BASE]);
        add_error(&estimate, summary.variance / (double)runs[SIDE_BASE], summary.df);
    } else if (runs[SIDE_BASE] > 1 && runs[SIDE_NEW] > 1) {
        for_each_side(side) {
            struct summary summary = summary_plain(series + side * runs[SIDE_BASE], runs[side]);
            add_error(&estimate, summary.variance / (double)runs[side], summary.df);
        }
    }
    finish(&estimate);
    return estimate;
}

struct estimate estimate_trimmed_series(const double *series, const size_t runs[SIDE_COUNT],
                                        bool paired)
{
    if (!paired || runs[SIDE_BASE] < 2)
        return estimate_series(series, runs, paired);
    struct estimate estimate = costs_of(series, runs);
    AUTO_FREE double *differences = differences_of(series, runs[SIDE_BASE], 1);
    struct summary summary = summary_trimmed(differences, runs[SIDE_BASE]);
    estimate.growth = summary.centre;
    add_error(&estimate, summary.variance / (double)runs[SIDE_BASE], summary.df);
    finish(&estimate);
    return estimate;
}

void estimate_borrow_spread(struct estimate *estimate, const double *series,
                            const size_t runs[SIDE_COUNT])
{
    if (estimate->testable)
        return;
    enum side side = runs[SIDE_BASE] > 1 ? SIDE_BASE : SIDE_NEW;
    struct summary summary = summary_plain(series + side * runs[SIDE_BASE], runs[side]);
    if (summary.variance <= square(LONE_RUN_SPREAD * summary.centre))
        return;
    add_error(estimate, summary.variance / (double)runs[side] + summary.variance, summary.df);
    finish(estimate);
}

void estimate_assume_spread(struct estimate *estimate)
{
    if (estimate->testable)
        return;
    add_error(estimate, SIDE_COUNT * square(LONE_RUN_SPREAD * estimate->cost[SIDE_BASE]),
              ASSUMED_DF);
    finish(estimate);
}

void estimate_add(struct estimate *estimate, const struct estimate *more, double weight)
{
    if (!more->testable)
        return;
    estimate->growth += weight * more->growth;
    add_error(estimate, square(weight * more->error), more->df);
    finish(estimate);
}

/*
 * A few runs can agree by luck. So a variance below what the other parts lead one to expect is
 * drawn towards that, and gains degrees of freedom from them. One above it stands as it is.
 */
static struct summary moderate(const struct controls *controls, struct summary seen,
                               double expected)
{
    double borrowed =
        fmin(MOST_BORROWED_DF, fmax(LEAST_BORROWED_DF, 2 * ((double)controls->parts.len - 2)));
    if (seen.variance < expected)
        seen.variance = (seen.df * seen.variance + borrowed * expected) / (seen.df + borrowed);
    else if (seen.variance > 0)
        borrowed *= expected / seen.variance;
    seen.df += borrowed;
    return seen;
}

/* The slope of `own` on `machine`, drawn towards the guess. `*variance` is the slope's. */
static double fit_response(const double *own, const double *machine, size_t pairs, double noise,
                           double *variance)
{
    struct summary y = summary_plain(own, pairs), x = summary_plain(machine, pairs);
    double xx = x.variance * x.df, xy = 0;
    for (size_t i = 0; i < pairs; i++)
        xy += (own[i] - y.centre) * (machine[i] - x.centre);
    if (pairs > 2 && xx > 0)
        noise = fmax(noise, (y.variance * y.df - xy * xy / xx) / (y.df - 1));
    double prior = 1 / square(RESPONSE_SPREAD);
    *variance = 1 / (xx / noise + prior);
    return fmin(RESPONSE_LIMIT, fmax(0, (xy / noise + RESPONSE_GUESS * prior) * *variance));
}

static struct estimate estimate_pairs(const struct controls *controls, const double *series,
                                      const struct speed_estimate *speed)
{
    const struct cost_table *table = controls->table;
    size_t pairs = table->runs[SIDE_BASE];
    struct estimate estimate = costs_of(series, table->runs);
    double expected = 0, slope_error = 0, fitted_df = 0, unexplained = table->follows_speed;
    for_each_side(side) {
        /* Where the total is exact, samples only divide it, and their error is binomial. */
        double open_share = table->ran_together && table->total[side] > 0
                                ? fmax(0, 1 - estimate.cost[side] / table->total[side])
                                : 1;
        expected += controls->dispersion * open_share *
                    cost_table_sampling_variance(table, side, estimate.cost[side]);
    }

    AUTO_FREE double *differences = differences_of(series, pairs, 1);
    if (speed) {
        double level = (estimate.cost[SIDE_BASE] + estimate.cost[SIDE_NEW]) / 2, variance;
        AUTO_FREE double *machine = differences_of(speed->series, pairs, level);
        double response = fit_response(differences, machine, pairs, expected, &variance);
        for (size_t i = 0; i < pairs; i++)
            differences[i] -= response * machine[i];
        slope_error = variance * square(level * (speed->drift - 1));
        unexplained = fmax(0, 1 - response);
        fitted_df = 1 - variance / square(RESPONSE_SPREAD);
    }
    struct summary summary = summary_trimmed(differences, pairs);
    if (summary.df > fitted_df + 1) {
        summary.variance *= summary.df / (summary.df - fitted_df);
        summary.df -= fitted_df;
    }
    double spread = table->ran_together ? TOGETHER_SPREAD_GUESS : PAIR_SPREAD_GUESS;
    expected += square(unexplained * spread * estimate.cost[SIDE_BASE]);
    summary = moderate(controls, summary, expected);
    estimate.growth = summary.centre;
    add_error(&estimate, summary.variance / (double)pairs + slope_error, summary.df);
    finish(&estimate);
    return estimate;
}

/* One side's runs at the base's speed, and their variance beyond that of a typical part. */
static struct summary summarise_side(const struct controls *controls, const double *series,
                                     const struct speed_estimate *speed, enum side side,
                                     double *excess_variance)
{
    const struct cost_table *table = controls->table;
    size_t first = cost_table_first_run(table, side), runs = table->runs[side];
    double cost = summary_plain(series + first, runs).centre;
    double drift = speed && side == SIDE_NEW ? speed->drift : 1;
    AUTO_FREE double *steady = alloc_copy(series + first, runs * sizeof(*series));
    for (size_t i = 0; speed && i < runs; i++)
        steady[i] = (steady[i] - cost * (speed->series[first + i] / drift - 1)) / drift;

    struct summary summary = summary_trimmed(steady, runs);
    double sampling = cost_table_sampling_variance(table, side, cost) / square(drift);
    double of_controls = speed ? speed->variance * square(summary.centre) : 0;
    double expected = controls->dispersion * sampling + of_controls;
    *excess_variance = fmax(0, summary.variance - expected);
    if (runs > 1)
        return moderate(controls, summary, expected);
    summary.variance = fmax(1, controls->dispersion) * sampling + of_controls +
                       square(LONE_RUN_SPREAD * summary.centre);
    summary.df = ASSUMED_DF;
    return summary;
}

/* Code that varies widely among one side's `runs` does so in the other side's only run too. */
static void allow_for_lone_run(struct estimate *estimate, double excess_variance, size_t runs)
{
    double df = (double)runs - 1;
    bool dominates = excess_variance > square(estimate->error);
    add_error(estimate, excess_variance, df);
    /* Then most other terms come from the same few runs, and add no degrees of freedom. */
    if (dominates)
        estimate->df = df;
}

static struct estimate estimate_sittings(const struct controls *controls, const double *series,
                                         const struct speed_estimate *speed)
{
    const struct cost_table *table = controls->table;
    struct estimate estimate = costs_of(series, table->runs);
    double excess_variance[SIDE_COUNT];
    for_each_side(side) {
        struct summary summary =
            summarise_side(controls, series, speed, side, &excess_variance[side]);
        estimate.growth += side == SIDE_NEW ? summary.centre : -summary.centre;
        add_error(&estimate, summary.variance / (double)table->runs[side], summary.df);
    }
    if (speed) {
        double by_drift = SITTING_PER_DRIFT * fmin(0.5, fabs(log(speed->drift)));
        double lasting =
            square(estimate.cost[SIDE_BASE]) * (square(SITTING_SPREAD) + square(by_drift) +
                                                square(SITTING_PER_SCATTER * speed->scatter)) +
            square(SITTING_PER_EXCESS) * (excess_variance[SIDE_BASE] + excess_variance[SIDE_NEW]) /
                2;
        estimate.lasting_error = sqrt(lasting);
        add_error(&estimate, lasting, ASSUMED_DF);
    }
    for_each_side(side)
        if (table->runs[side] > 1 && table->runs[!side] == 1)
            allow_for_lone_run(&estimate, excess_variance[side], table->runs[side]);
    finish(&estimate);
    return estimate;
}

static bool has_pairs(const struct controls *controls)
{
    return controls->paired && controls->table->runs[SIDE_BASE] > 1;
}

static struct estimate estimate_with(const struct controls *controls, const double *series,
                                     const struct speed_estimate *speed)
{
    return has_pairs(controls) ? estimate_pairs(controls, series, speed)
                               : estimate_sittings(controls, series, speed);
}

static double *series_of(const struct cost_table *table, const path_set *paths)
{
    double *series = alloc_zeroed(cost_table_run_count(table), sizeof(*series));
    vec_for_each(id, paths)
        call_path_add_to(&table->paths.items[*id], series);
    return series;
}

struct estimate estimate_as_measured(const struct controls *controls, const path_set *paths)
{
    AUTO_FREE double *series = series_of(controls->table, paths);
    return estimate_with(controls, series, NULL);
}

/* The chance that it is the controls that changed, and not the machine. */
static double doubt_in(const struct controls *controls, const struct speed_estimate *speed,
                       const struct estimate *measured)
{
    /*
     * If all else got much cheaper and this did not change, then all else was improved. A faster
     * machine would need this code to have slowed by just the amount that hides it.
     */
    if (!has_pairs(controls) && speed->drift < IMPLAUSIBLE_SPEEDUP &&
        fabs(measured->growth) < fmin(2 * measured->error, 0.1 * measured->cost[SIDE_BASE]))
        return 1;
    struct drift_prior prior = controls_drift_prior(controls);
    double log_drift = log(speed->drift);
    double machine = student_density(log_drift / prior.scale, prior.df) / prior.scale;
    double code = controls_change_density(log_drift);
    if (speed->causes > 1)
        code *= speed->causes == 2 ? TWO_ALIKE_CHANCE : MANY_ALIKE_CHANCE;
    /* A small speed-up of a lone control cannot be seen, so the pairs themselves must agree. */
    double least = has_pairs(controls) && speed->causes <= 1 ? LONE_CONTROL_DOUBT : 0;
    return fmax(least, code / (code + machine));
}

/* The chance that the machine alone makes a path set look that much slower. */
static double chance_of_drift(const struct controls *controls, const struct estimate *measured)
{
    if (has_pairs(controls) || measured->cost[SIDE_BASE] == 0)
        return measured->p;
    struct drift_prior prior = controls_drift_prior(controls);
    double log_ratio = log(measured->cost[SIDE_NEW] / measured->cost[SIDE_BASE] + 1e-9);
    return fmax(measured->p, student_tail(log_ratio / prior.scale, prior.df));
}

/* With nothing outside it, a path set of stored runs is only shown, against the drift of the whole.
 */
static struct estimate estimate_without_controls(const struct controls *controls,
                                                 const double *series, struct estimate measured)
{
    if (has_pairs(controls) || !controls->table->may_drift)
        return measured;
    struct speed_estimate whole;
    if (controls_measure(controls, &(path_set){ 0 }, &whole)) {
        measured = estimate_with(controls, series, &whole);
        free(whole.series);
    }
    measured.testable = false;
    measured.p = 1;
    return measured;
}

/*
 * Whether to show the growth as measured, because the correction for drift is not to be trusted.
 * The p-value does not depend on this: it weighs both.
 */
static bool distrusts_drift(const struct controls *controls, const struct speed_estimate *speed,
                            const struct estimate *measured, double doubt)
{
    if (has_pairs(controls))
        return doubt > 0.5;
    /* If the controls may have got faster, a cost that stood still would be shown as growth. */
    if (doubt > 0.1 && speed->drift < 1 && fabs(measured->growth) < measured->error)
        return true;
    /*
     * Beside code that is most of the program, the controls are often start-up and page faults,
     * whose cost can halve between recordings on one machine. Correcting for that would turn a
     * growth of 50% into 200%. A faster machine would have made this code cheaper too, so unless
     * it clearly did, show the measured growth. That is the smaller of the two.
     */
    bool clearly_fell = measured->growth <= -2 * measured->error;
    return speed->share < FEW_CONTROLS_SHARE && speed->drift < IMPLAUSIBLE_SPEEDUP && !clearly_fell;
}

struct estimate estimate_path_set(const struct controls *controls, const path_set *paths)
{
    AUTO_FREE double *series = series_of(controls->table, paths);
    struct estimate measured = estimate_with(controls, series, NULL);
    struct speed_estimate speed;
    if (!controls_measure(controls, paths, &speed))
        return estimate_without_controls(controls, series, measured);
    struct estimate adjusted = estimate_with(controls, series, &speed);
    free(speed.series);

    double doubt = doubt_in(controls, &speed, &measured);
    double p = (1 - doubt) * adjusted.p + doubt * chance_of_drift(controls, &measured);
    struct estimate estimate =
        distrusts_drift(controls, &speed, &measured, doubt) ? measured : adjusted;
    estimate.p = p;
    return estimate;
}
