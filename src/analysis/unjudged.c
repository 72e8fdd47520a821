/* Looks at the totals of the runs, and at each metric that the two profiles share. */
#include "analysis/unjudged.h"

#include <math.h>

#include "analysis/rate.h"
#include "analysis/run_series.h"
#include "analysis/waiting.h"

#define NOTABLE_SHARE 0.05
/* A tiny program's peak moves by more than that share with the pages that it happens to map. */
#define NOTABLE_BYTES (1 << 20)

static bool is_clear(const struct diff *diff, struct estimate estimate, double explained)
{
    estimate_assume_spread(&estimate);
    double growth = estimate.growth - explained;
    return growth > estimate_margin(&estimate) &&
           growth > fmax(NOTABLE_SHARE, diff->options.threshold) * estimate.cost[SIDE_BASE];
}

static bool is_cpu_time(const char *metric)
{
    return strcmp(metric, "samples") == 0 || strcmp(metric, "cpu") == 0;
}

/* The wall time that the findings already speak of. A crowded machine stretches it. */
static double reported_time(const struct diff *diff, const struct estimate *wall)
{
    double sum = 0;
    vec_for_each(finding, diff->regressions.len ? &diff->regressions : &diff->suspects)
        sum += finding->basis->quantity == QUANTITY_TIME ? finding->estimate.growth : 0;
    double run_time = diff->options.run_time;
    return run_time > 0 ? sum * fmax(1, wall->cost[SIDE_BASE] / run_time) : sum;
}

/* Where wall time was judged too, findings that explain most of its growth speak for all of it. */
static bool has_unjudged_wall(const struct diff *diff, const struct run_checks *checks,
                              const struct estimate *wall)
{
    double reported = reported_time(diff, wall);
    return is_clear(diff, *wall, reported) &&
           !(checks->wall.is_made && reported > wall->growth / 2);
}

static void add_usage(vec_unjudged *found, enum unjudged_kind kind, const char *metric,
                      const struct estimate *usage)
{
    vec_push(found, { kind, metric, kind == UNJUDGED_PEAK ? QUANTITY_BYTES : QUANTITY_TIME,
                      usage[kind], usage[kind].cost[SIDE_BASE] });
}

static void find_in_survey(const struct diff *diff, const struct run_checks *checks,
                           double cpu_time, vec_unjudged *found)
{
    const struct estimate *waiting = &checks->surveyed_waiting;
    double run_time = cpu_time + waiting->cost[SIDE_BASE];
    double bar = fmax(NOTABLE_SHARE, diff->options.threshold) * run_time;
    if (!checks->waiting.is_made && waiting->growth - estimate_margin(waiting) > bar)
        vec_push(found, { UNJUDGED_WAITING, METRIC_WAITING, QUANTITY_TIME, *waiting, run_time });
}

static void find_in_usage(const struct diff *diff, const struct run_checks *checks,
                          const struct estimate *usage, vec_unjudged *found)
{
    const char *judged = diff->basis.metric;
    if (!is_cpu_time(judged) && strcmp(judged, METRIC_WALL) != 0 &&
        is_clear(diff, usage[USAGE_CPU], 0))
        add_usage(found, UNJUDGED_CPU, "cpu", usage);
    if (has_unjudged_wall(diff, checks, &usage[USAGE_WALL]))
        add_usage(found, UNJUDGED_WALL, METRIC_WALL, usage);
    find_in_survey(diff, checks, usage[USAGE_CPU].cost[SIDE_BASE], found);
    if (!checks->memory.is_made && strcmp(judged, METRIC_PEAK) != 0 &&
        usage[USAGE_PEAK].growth > NOTABLE_BYTES && is_clear(diff, usage[USAGE_PEAK], 0))
        add_usage(found, UNJUDGED_PEAK, METRIC_PEAK, usage);
}

static bool is_covered(const struct diff *diff, const struct run_checks *checks,
                       const vec_unjudged *found, const char *metric)
{
    vec_for_each(other, found)
        if (strcmp(other->metric, metric) == 0)
            return true;
    return strcmp(metric, diff->basis.metric) == 0 || strcmp(metric, METRIC_WAITING) == 0 ||
           strcmp(metric, METRIC_QUEUED) == 0 ||
           (is_cpu_time(metric) && is_cpu_time(diff->basis.metric)) ||
           (checks->memory.is_made &&
            (strcmp(metric, METRIC_PEAK) == 0 || strcmp(metric, "memory") == 0 ||
             strcmp(metric, METRIC_HEAP_PEAK) == 0));
}

/* Each run's cost, per second where the table's are. False if a side lacks the metric. */
static bool list_costs(const struct diff *diff, const char *metric, vec_double *series)
{
    for_each_side(side) {
        const struct cost_input *input = &diff->basis.inputs[side];
        size_t first = series->len;
        if (!run_series_add_metric(series, input, metric))
            return false;
        int column = profile_find_metric(input->display->profile, metric);
        for (size_t run = first; run < series->len; run++)
            series->items[run] *= rate_factor(&diff->table, side, input->display, (uint32_t)column);
    }
    return true;
}

/* How far sampled CPU time can differ by chance: three standard deviations of its counts. */
static double sampling_noise(const struct diff *diff, const struct measure *measure,
                             const struct estimate *estimate)
{
    if (!is_cpu_time(measure->name))
        return 0;
    double variance = 0;
    for_each_side(side) {
        const struct display *display = diff->basis.inputs[side].display;
        uint32_t column = (uint32_t)profile_find_metric(display->profile, measure->name);
        double sample_cost =
            measure->quantity == QUANTITY_TIME ? measure_period_ns(display->profile) : 1;
        variance += estimate->cost[side] * sample_cost *
                    rate_factor(&diff->table, side, display, column) /
                    fmax(1, (double)diff->table.runs[side]);
    }
    return 3 * sqrt(variance);
}

void unjudged_find(const struct diff *diff, const struct run_checks *checks,
                   const struct estimate *usage, vec_unjudged *found)
{
    if (usage)
        find_in_usage(diff, checks, usage, found);
    const struct cost_input *inputs = diff->basis.inputs;
    const struct profile *base = inputs[SIDE_BASE].display->profile;
    for (uint32_t id = 0; id < base->metrics.len; id++) {
        struct measure measure = measure_of(base, id);
        /* The runs' own totals are exact, and `samples` is `cpu` at some rate. */
        bool is_in_usage = diff->table.seconds[SIDE_BASE] == 0 &&
                           (is_cpu_time(measure.name) || strcmp(measure.name, METRIC_WALL) == 0);
        if ((usage && is_in_usage) || is_covered(diff, checks, found, measure.name) ||
            (strcmp(measure.name, "samples") == 0 && profile_find_metric(base, "cpu") >= 0))
            continue;
        AUTO(vec_release) vec_double series = { 0 };
        if (!list_costs(diff, measure.name, &series))
            continue;
        struct estimate estimate =
            estimate_series(series.items, diff->table.runs, diff->options.paired);
        double least = cost_table_least_growth(base, id) *
                       rate_factor(&diff->table, SIDE_BASE, inputs[SIDE_BASE].display, id);
        least = fmax(least, sampling_noise(diff, &measure, &estimate));
        if (is_clear(diff, estimate, 0) && estimate.growth > least)
            vec_push(found, { UNJUDGED_METRIC, measure.name, measure.quantity, estimate,
                              estimate.cost[SIDE_BASE],
                              diff->table.seconds[SIDE_BASE] > 0 && rate_suits(base, id) });
    }
}
