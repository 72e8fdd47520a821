/* Picks the functions worth showing, and estimates their own and their inclusive change. */
#include "analysis/changes.h"

#include <math.h>

#include "analysis/call_gate.h"
#include "base/alloc.h"

enum {
    LISTED_EACH_WAY = 150, /* by own change, and as many again by inclusive change */
    LEADING_BY_SELF = 10,
    LEADING_BY_TOTAL = 5,
};

#define LEADING_SHARE 0.001

struct rank {
    uint32_t function;
    double size, cost;
};

typedef VEC(struct rank) vec_rank;

static bool has_grown(const struct diff *diff, const vec_finding *findings)
{
    return findings->len && findings->items[0].basis == &diff->basis;
}

/* Changed code has no say, or the drift shown would contradict the verdict. */
static struct estimate estimate_drift(const struct diff *diff)
{
    if (diff->options.paired || diff->basis.is_exact)
        return (struct estimate){ 0 };
    AUTO(vec_release) path_set changed = { 0 };
    diff_list_changed_paths(
        diff, has_grown(diff, &diff->regressions) || has_grown(diff, &diff->suspects) ? 1 : -1,
        &changed);
    struct speed_estimate speed;
    if (!controls_measure(&diff->controls, &changed, &speed))
        return (struct estimate){ 0 };
    struct estimate drift = estimate_series(speed.series, diff->table.runs, false);
    if (!drift.testable) {
        drift.error = speed.drift * sqrt(2 * speed.variance);
        drift.df = ASSUMED_DF;
        drift.testable = true;
    }
    free(speed.series);
    return drift;
}

/* Of a chain of callers with one change, the cheapest is the nearest to it. */
static int largest_first(const void *left, const void *right)
{
    const struct rank *a = left, *b = right;
    return a->size != b->size   ? COMPARE(b->size, a->size)
           : a->cost != b->cost ? COMPARE(a->cost, b->cost)
                                : COMPARE(b->function, a->function);
}

static void rank_functions(const struct cost_table *table, double drift, bool by_self,
                           vec_rank *ranks)
{
    for (uint32_t id = 0; id < table->functions.len; id++) {
        const struct function *function = &table->functions.items[id];
        const double *cost = by_self ? function->self : function->total;
        double size = fabs(cost[SIDE_NEW] / (1 + drift) - cost[SIDE_BASE]);
        /* Where nothing changed, the costliest functions are the ones to show. */
        size += by_self ? 1e-6 * cost[SIDE_BASE] : 0;
        if (cost[SIDE_BASE] + cost[SIDE_NEW] > 0 && (by_self || !(function->flags & FUNCTION_TASK)))
            vec_push(ranks, (struct rank){ id, size, cost[SIDE_BASE] + cost[SIDE_NEW] });
    }
    vec_sort(ranks, largest_first);
}

/* An offset in a library, or a step of starting up, tells a reviewer less than its caller does. */
static bool may_lead(const struct function *function, bool by_self)
{
    if (function->flags & FUNCTION_LIBRARY)
        return by_self && !(function->flags & FUNCTION_UNNAMED);
    return by_self || function_is_familiar(function) || function->flags & FUNCTION_ADRIFT;
}

/* `places` holds 1 + each listed function's index. */
static void list_ranked(struct changes *changes, const struct diff *diff, bool by_self,
                        uint32_t *places)
{
    AUTO(vec_release) vec_rank ranks = { 0 };
    rank_functions(&diff->table, changes->drift.growth, by_self, &ranks);
    size_t leaders = by_self ? LEADING_BY_SELF : LEADING_BY_TOTAL;
    for (size_t i = 0; i < ranks.len && i < LISTED_EACH_WAY; i++) {
        const struct rank *rank = &ranks.items[i];
        if (!places[rank->function]) {
            vec_push(&changes->functions, (struct change){ rank->function });
            places[rank->function] = (uint32_t)changes->functions.len;
        }
        struct change *change = &changes->functions.items[places[rank->function] - 1];
        if (leaders && !change->is_leading &&
            may_lead(&diff->table.functions.items[rank->function], by_self) &&
            rank->cost >= 2 * LEADING_SHARE * diff->table.total[SIDE_BASE]) {
            change->is_leading = true;
            leaders--;
        }
    }
}

/* A culprit is shown with its caller, whose inclusive growth is its context. */
static void lead_with(struct changes *changes, const struct diff *diff, const vec_finding *findings,
                      const uint32_t *places)
{
    vec_for_each(finding, findings) {
        if (finding->basis != &diff->basis)
            continue;
        uint32_t shown[] = { finding->function, finding->function };
        vec_for_each(caller, &finding->callers)
            shown[1] =
                function_is_familiar(&diff->table.functions.items[*caller]) ? *caller : shown[1];
        for (size_t i = 0; i < ARRAY_LEN(shown); i++)
            if (places[shown[i]])
                changes->functions.items[places[shown[i]] - 1].is_leading = true;
    }
}

static struct estimate estimate_paths(const struct diff *diff, const path_set *paths)
{
    return diff->basis.is_exact ? call_gate_estimate(diff, paths)
                                : estimate_path_set(&diff->controls, paths);
}

static void estimate_listed(struct changes *changes, const struct diff *diff,
                            const uint32_t *places)
{
    size_t count = changes->functions.len;
    AUTO_FREE path_set *selves = alloc_zeroed(count + 1, sizeof(*selves));
    AUTO_FREE path_set *totals = alloc_zeroed(count + 1, sizeof(*totals));
    for (uint32_t id = 0; id < diff->table.paths.len; id++) {
        const struct call_path *path = &diff->table.paths.items[id];
        for (size_t depth = 0; depth < path->len; depth++) {
            uint32_t place = places[path->functions[depth]];
            path_set *total = &totals[place];
            if (place && (!total->len || total->items[total->len - 1] != id))
                vec_push(total, id);
            if (place && depth + 1 == path->len)
                vec_push(&selves[place], id);
        }
    }
    for (size_t i = 0; i < count; i++) {
        changes->functions.items[i].self = estimate_paths(diff, &selves[i + 1]);
        changes->functions.items[i].total = estimate_paths(diff, &totals[i + 1]);
        vec_free(&selves[i + 1]);
        vec_free(&totals[i + 1]);
    }
}

static int by_falling_change(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    int order = COMPARE(fabs(b->self.growth), fabs(a->self.growth));
    order = order ? order : COMPARE(fabs(b->total.growth), fabs(a->total.growth));
    return order ? order : COMPARE(a->function, b->function);
}

static void estimate_usage(struct changes *changes, const struct diff *diff)
{
    const struct cost_input *inputs = diff->basis.inputs;
    changes->has_only_peak = diff->table.seconds[SIDE_BASE] > 0;
    for (enum usage usage = changes->has_only_peak ? USAGE_PEAK : 0; usage < USAGE_COUNT; usage++) {
        AUTO(vec_release) vec_double series = { 0 };
        changes->has_usage = run_series_add_usage(&series, &inputs[SIDE_BASE], usage) &&
                             run_series_add_usage(&series, &inputs[SIDE_NEW], usage);
        if (changes->has_usage)
            changes->usage[usage] =
                estimate_series(series.items, diff->table.runs, diff->options.paired);
    }
}

void changes_find(struct changes *changes, const struct diff *diff, const struct run_checks *checks)
{
    const struct cost_table *table = &diff->table;
    AUTO_FREE uint32_t *places = alloc_zeroed(table->functions.len, sizeof(*places));
    changes->drift = estimate_drift(diff);
    list_ranked(changes, diff, true, places);
    list_ranked(changes, diff, false, places);
    lead_with(changes, diff, &diff->regressions, places);
    lead_with(changes, diff, &diff->suspects, places);
    estimate_listed(changes, diff, places);
    for (uint32_t id = 0; id < table->functions.len; id++) {
        const struct function *function = &table->functions.items[id];
        changes->left_out += !places[id] && !(function->flags & FUNCTION_TASK) &&
                             function->total[SIDE_BASE] + function->total[SIDE_NEW] > 0;
    }
    vec_sort(&changes->functions, by_falling_change);
    /* Counting has skewed the times of its runs. */
    if (diff->basis.is_exact)
        return;
    estimate_usage(changes, diff);
    /* The runs that were timed need not be those that were sampled. */
    if (checks->wall.is_made)
        changes->usage[USAGE_WALL] = checks->wall.total;
    unjudged_find(diff, checks, changes->has_usage ? changes->usage : NULL, &changes->unjudged);
}

void changes_free(struct changes *changes)
{
    vec_free(&changes->functions);
    vec_free(&changes->unjudged);
}
