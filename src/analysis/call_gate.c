/* Compares each function's calls, run by run. */
#include "analysis/call_gate.h"

#include "base/alloc.h"
#include "profile/call_counts.h"

bool call_gate_applies(const struct cost_table *table, const struct cost_input *inputs)
{
    for_each_side(side) {
        const struct display *display = inputs[side].display;
        if (call_counts_metric(display->profile) != (int)display->measure.metric)
            return false;
    }
    return table->seconds[SIDE_BASE] == 0;
}

struct range {
    double least, most, mean;
};

static struct estimate measure(const struct diff *diff, const path_set *paths,
                               struct range ranges[SIDE_COUNT])
{
    const struct cost_table *table = &diff->table;
    AUTO_FREE double *series = alloc_zeroed(cost_table_run_count(table), sizeof(*series));
    vec_for_each(id, paths)
        call_path_add_to(&table->paths.items[*id], series);
    bool varies = false;
    for_each_side(side) {
        const double *runs = series + cost_table_first_run(table, side);
        struct range range = { runs[0], runs[0] };
        for (size_t i = 0; i < table->runs[side]; i++)
            range = (struct range){ fmin(range.least, runs[i]), fmax(range.most, runs[i]),
                                    range.mean + runs[i] };
        range.mean /= (double)table->runs[side];
        varies |= range.most > range.least;
        ranges[side] = range;
    }
    if (varies)
        return estimate_series(series, table->runs, false);
    double growth = ranges[SIDE_NEW].mean - ranges[SIDE_BASE].mean;
    return (struct estimate){ { ranges[SIDE_BASE].mean, ranges[SIDE_NEW].mean },
                              growth,
                              .df = ASSUMED_DF,
                              .p = growth <= 0,
                              .testable = true };
}

struct estimate call_gate_estimate(const struct diff *diff, const path_set *paths)
{
    struct range ranges[SIDE_COUNT];
    return measure(diff, paths, ranges);
}

static double growth_of(const struct call_path *path)
{
    return path->cost[SIDE_NEW] - path->cost[SIDE_BASE];
}

static void judge_function(struct diff *diff, uint32_t function, const path_set *paths)
{
    struct range ranges[SIDE_COUNT];
    struct finding finding = { function, CAUSE_MORE_CALLS, NO_FUNCTION,
                               .estimate = measure(diff, paths, ranges), .basis = &diff->basis };
    const struct range *base = &ranges[SIDE_BASE], *new = &ranges[SIDE_NEW];
    double bar = diff->options.threshold * diff->table.total[SIDE_BASE];
    if (new->mean - base->mean <= bar)
        return;
    const struct call_path *worst = &diff->table.paths.items[paths->items[0]];
    vec_for_each(id, paths)
        if (growth_of(&diff->table.paths.items[*id]) > growth_of(worst))
            worst = &diff->table.paths.items[*id];
    vec_append(&finding.callers, worst->functions, worst->len - 1);
    /* Counts that vary must lie apart by more than they vary. */
    double spread = (base->most - base->least) + (new->most - new->least);
    bool is_clear = new->least - base->most - 2 * spread > bar;
    vec_push(is_clear ? &diff->regressions : &diff->suspects, finding);
}

/* Calls that went uncounted, as after a rename, would look like calls that were saved. */
static bool new_side_lacks_calls(const struct cost_input *inputs)
{
    const char *base = profile_fact(inputs[SIDE_BASE].display->profile, FACT_CALLS_LACKING);
    const char *new = profile_fact(inputs[SIDE_NEW].display->profile, FACT_CALLS_LACKING);
    return new && (!base || strcmp(base, new) != 0);
}

void call_gate_decide(struct diff *diff)
{
    const struct cost_table *table = &diff->table;
    AUTO_FREE path_set *paths = alloc_zeroed(table->functions.len + 1, sizeof(*paths));
    for (uint32_t id = 0; id < table->paths.len; id++) {
        const struct call_path *path = &table->paths.items[id];
        vec_push(&paths[path->functions[path->len - 1]], id);
    }
    for (uint32_t function = 0; function < table->functions.len; function++) {
        if (paths[function].len)
            judge_function(diff, function, &paths[function]);
        vec_free(&paths[function]);
    }
    findings_sort(&diff->regressions);
    findings_sort(&diff->suspects);
    diff->is_firm = true;
    if (diff->regressions.len) {
        diff->verdict = VERDICT_REGRESSION;
        findings_free(&diff->suspects);
    } else if (diff->suspects.len || !table->paths.len) {
        diff->verdict = VERDICT_INCONCLUSIVE;
        diff->obstacle = table->paths.len ? OBSTACLE_VARYING_CALLS : OBSTACLE_NO_CALLS;
    } else if (new_side_lacks_calls(diff->basis.inputs)) {
        diff->verdict = VERDICT_INCONCLUSIVE;
        diff->obstacle = OBSTACLE_UNCOUNTED_CALLS;
    }
}
