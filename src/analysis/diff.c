/* Sets the bar that growth must clear, and turns what clears it, or might, into a verdict. */
#include "analysis/diff.h"

#include <math.h>

#include "analysis/call_gate.h"
#include "analysis/findings.h"
#include "analysis/function_identity.h"
#include "analysis/matching.h"
#include "analysis/moved_work.h"
#include "analysis/statistics.h"
#include "analysis/tail_calls.h"
#include "base/alloc.h"

#define SAMPLES_PER_THRESHOLD 5
#define LEAST_SAMPLES 30
/* A full ring costs runs made together the same moments, and their totals are the kernel's. */
#define MOST_LOST_TOGETHER 0.1

/* The chance, over all functions, of weak evidence where nothing changed. */
#define WEAK_RATE_PAIRED 0.025
#define WEAK_RATE_STORED 0.1

/* Standard errors above the threshold. Between sittings, code wanders more than its runs foretell.
 */
#define PAIRED_MARGIN 1.0
#define STORED_MARGIN 1.645

#define FIRM_PASS_BOUND_TOGETHER 2.0 /* since growth of twice the threshold is to be caught */
#define STILL_SHARE 0.01
#define HIDING_SPEEDUP 0.12

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = { "pass", "regression", "inconclusive" };
    return names[verdict];
}

/* The cost against which precision is asked for. */
static double cost_at_stake(const struct diff *diff)
{
    return fmax(diff->table.total[SIDE_BASE], diff->options.run_time);
}

static bool hints_at_growth(const struct estimate *estimate, struct bar bar)
{
    return estimate->growth > fmax(bar.growth, 1.25 * estimate->error);
}

/* Stored runs cannot clear a function that is most of the profile and costs more than it did. */
static void suspect_dominant(struct diff *diff, const vec_candidate *candidates, struct bar bar)
{
    const struct cost_table *table = &diff->table;
    vec_for_each(candidate, candidates) {
        const double *cost = candidate->estimate.cost;
        if (!candidate->is_owned || cost[SIDE_BASE] <= table->total[SIDE_BASE] / 2 ||
            cost[SIDE_NEW] <= table->total[SIDE_NEW] / 2)
            continue;
        struct finding finding = {
            .function = table->paths.items[candidate->paths.items[0]].owner,
            .callee = NO_FUNCTION,
            .basis = &diff->basis,
            .estimate = estimate_as_measured(&diff->controls, &candidate->paths),
        };
        /* A somewhat faster machine can hide its growth, which then shows only against the rest. */
        bool stood_still = fabs(finding.estimate.growth) < STILL_SHARE * cost[SIDE_BASE];
        if (!hints_at_growth(&finding.estimate, bar) && !stood_still &&
            candidate->estimate.growth < HIDING_SPEEDUP * cost[SIDE_BASE])
            finding.estimate = candidate->estimate;
        if (hints_at_growth(&finding.estimate, bar)) {
            finding_set_callers(table, &candidate->paths, &finding);
            vec_push(&diff->suspects, finding);
        }
    }
}

static void find_detectable(struct diff *diff, const vec_candidate *candidates, struct bar bar)
{
    AUTO(vec_release) VEC(double) growths = { 0 };
    vec_for_each(candidate, candidates) {
        struct estimate estimate = candidate->estimate;
        if (!candidate->is_owned)
            continue;
        if (!estimate.testable)
            estimate = estimate_as_measured(&diff->controls, &candidate->paths);
        double critical = estimate.testable ? student_critical(bar.p, estimate.df) : 1;
        double least = fmax(bar.growth + bar.errors * estimate.error, critical * estimate.error);
        vec_push(&growths, least + student_critical(0.05, estimate.df) * estimate.error);
    }
    diff->typically_detectable = fmax(bar.growth, median_low(growths.items, growths.len));
    diff->detectable = bar.growth;
    vec_for_each(growth, &growths)
        diff->detectable = fmax(diff->detectable, *growth);
}

/* True if no path set hints at growth near the threshold, or leaves room for much more. */
static bool is_clear(const struct diff *diff, const vec_candidate *candidates, struct bar bar)
{
    double thresholds = diff->table.ran_together ? FIRM_PASS_BOUND_TOGETHER : FIRM_PASS_BOUND;
    double bound =
        thresholds * fmax(diff->options.threshold, FINEST_THRESHOLD) * cost_at_stake(diff);
    vec_for_each(candidate, candidates) {
        const struct estimate *estimate = &candidate->estimate;
        double upper = estimate->growth + student_critical(0.025, estimate->df) * estimate->error;
        if (upper > bound || (estimate->p < 0.05 && upper > bar.growth))
            return false;
    }
    return true;
}

/* How many runs would shrink the estimate's error to `wanted`, or 0. */
static size_t runs_for_error(const struct diff *diff, const struct estimate *estimate,
                             double wanted)
{
    const size_t *runs = diff->table.runs;
    double now = fmin((double)runs[SIDE_BASE], (double)runs[SIDE_NEW]);
    double lasting = square(estimate->lasting_error);
    if (square(wanted) <= lasting)
        return 0;
    double needed = ceil(now * (square(estimate->error) - lasting) / (square(wanted) - lasting));
    if (needed <= now && !diff->options.paired && now > 1)
        return 0;
    return (size_t)fmin(1e6, fmax(needed, fmax(5, ceil(1.5 * now))));
}

static double samples_needed(const struct diff *diff)
{
    return fmax(LEAST_SAMPLES,
                SAMPLES_PER_THRESHOLD / fmax(diff->options.threshold, FINEST_THRESHOLD));
}

static bool has_few_samples(const struct diff *diff)
{
    if (!diff->table.follows_speed)
        return diff->table.total[SIDE_BASE] == 0 &&
               diff->table.total[SIDE_NEW] > diff->table.least_growth;
    /* The new side is judged by what it would hold at the base's cost: it may just be faster. */
    const struct cost_table *table = &diff->table;
    for_each_side(side)
        if (cost_at_stake(diff) * (double)table->runs[side] / table->sample_cost[side] <
            samples_needed(diff))
            return true;
    return diff->samples[SIDE_NEW] < (diff->options.paired ? 0 : LEAST_SAMPLES);
}

/* At the base's cost, each side must hold enough samples; and the new side a few of its own. */
static double find_seconds_needed(const struct diff *diff)
{
    const struct cost_table *table = &diff->table;
    if (!table->per_second || diff->samples[SIDE_BASE] < 1 || diff->samples[SIDE_NEW] < 1)
        return 0;
    double seconds = LEAST_SAMPLES * table->seconds[SIDE_NEW] / diff->samples[SIDE_NEW];
    for_each_side(side)
        seconds =
            fmax(seconds, samples_needed(diff) * table->sample_cost[side] * table->seconds[side] /
                              (double)table->runs[side] / table->total[SIDE_BASE]);
    return ceil(seconds);
}

bool diff_rate_grew(const struct diff *diff)
{
    return diff->table.per_second &&
           diff->total.growth > fmax(estimate_margin(&diff->total),
                                     diff->options.threshold * diff->table.total[SIDE_BASE]);
}

static enum obstacle find_obstacle(struct diff *diff, const path_set *whole,
                                   const vec_candidate *candidates, struct bar bar)
{
    const struct cost_table *table = &diff->table;
    bool paired = diff->options.paired;
    if (has_few_samples(diff)) {
        double per_run = fmin(diff->samples[SIDE_BASE] / (double)table->runs[SIDE_BASE],
                              diff->samples[SIDE_NEW] / (double)table->runs[SIDE_NEW]);
        diff->runs_needed = per_run >= 1 ? (size_t)ceil(samples_needed(diff) / per_run) : 0;
        diff->seconds_needed = find_seconds_needed(diff);
        return OBSTACLE_FEW_SAMPLES;
    }
    if (fmax(diff->lost_share[SIDE_BASE], diff->lost_share[SIDE_NEW]) >
        fmax(diff->options.threshold, table->ran_together ? MOST_LOST_TOGETHER : FINEST_THRESHOLD))
        return OBSTACLE_LOST_SAMPLES;
    if (!paired && table->follows_speed)
        suspect_dominant(diff, candidates, bar);
    if (diff->suspects.len)
        return OBSTACLE_DOMINANT;

    struct bar weak = { bar.growth,
                        candidates_level(candidates, bar.growth,
                                         paired ? WEAK_RATE_PAIRED : WEAK_RATE_STORED) };
    weak.errors = paired ? PAIRED_MARGIN / 2 : 0;
    findings_collect(diff, whole, candidates, weak, &diff->suspects);
    if (diff->suspects.len) {
        const struct estimate *estimate = &diff->suspects.items[0].estimate;
        double wanted = fmin(estimate->growth / (student_critical(bar.p, 30) + 1),
                             (estimate->growth - bar.growth) / (bar.errors + 1));
        diff->runs_needed = runs_for_error(diff, estimate, wanted);
        return OBSTACLE_WEAK_EVIDENCE;
    }
    double blind = fmax(BLIND_SHARE * cost_at_stake(diff), 10 * bar.growth);
    if (paired && diff->detectable > blind) {
        diff->runs_needed =
            runs_for_error(diff, &diff->total, diff->total.error * blind / diff->detectable);
        return OBSTACLE_NOISE;
    }
    return diff_rate_grew(diff) ? OBSTACLE_EVEN_GROWTH : OBSTACLE_NONE;
}

static void decide(struct diff *diff, path_set *whole)
{
    /*
     * The samples that the base lacks could all be of the function that seems to have grown, and
     * those that the new side lacks could all be of its controls.
     */
    double lost = 0;
    for_each_side(side)
        lost += diff->lost_share[side] / (1 - fmin(0.999, diff->lost_share[side]));
    if (diff->table.ran_together && diff->lost_share[SIDE_BASE] <= MOST_LOST_TOGETHER)
        lost = 0;
    struct bar bar = { (diff->options.threshold + lost) * diff->table.total[SIDE_BASE] };
    /* A handful of samples proves nothing, however small the base. */
    if (diff->table.follows_speed)
        bar.growth = fmax(bar.growth, SAMPLES_PER_THRESHOLD * diff->table.sample_cost[SIDE_NEW] /
                                          (double)diff->table.runs[SIDE_NEW]);
    bar.growth = fmax(bar.growth, diff->table.least_growth);
    bar.errors = diff->options.paired ? PAIRED_MARGIN : STORED_MARGIN;
    if (diff->options.paired && diff->table.follows_speed)
        moved_work_set_aside(&diff->controls, bar, whole);
    AUTO(candidates_free) vec_candidate candidates = { 0 };
    candidates_list(diff, whole, &candidates);
    bar.p = candidates_level(&candidates, bar.growth, diff->options.alpha);
    find_detectable(diff, &candidates, bar);

    if (diff->table.total[SIDE_BASE] > 0 || diff->options.paired || !diff->table.follows_speed)
        findings_collect(diff, whole, &candidates, bar, &diff->regressions);
    if (diff->regressions.len) {
        const struct estimate *worst = &diff->regressions.items[0].estimate;
        diff->verdict = VERDICT_REGRESSION;
        diff->is_firm =
            worst->growth - student_critical(0.025, worst->df) * worst->error > bar.growth;
        return;
    }
    diff->obstacle = find_obstacle(diff, whole, &candidates, bar);
    diff->verdict = diff->obstacle ? VERDICT_INCONCLUSIVE : VERDICT_PASS;
    diff->is_firm = !diff->obstacle && is_clear(diff, &candidates, bar);
}

void diff_build_table(struct cost_table *table, const struct cost_input *inputs)
{
    function_identity_assign(table, inputs);
    cost_table_fill(table, inputs);
    function_identity_mark_runtimes(table);
    AUTO_FREE struct successor *successors = matching_find_successors(table, inputs);
    cost_table_join_functions(table, successors);
    tail_calls_mark(table);
}

struct diff *diff_new(const struct cost_input *inputs, const struct diff_options *options)
{
    struct diff *diff = alloc_one(struct diff);
    struct cost_table *table = &diff->table;
    diff->options = *options;
    diff_build_table(table, inputs);
    diff->basis = (struct basis){ inputs[SIDE_BASE].display->measure.name,
                                  table->quantity,
                                  table->total[SIDE_BASE],
                                  options->threshold,
                                  options->paired,
                                  inputs,
                                  table };
    AUTO(vec_release) place_parents parents = { 0 };
    ownership_assign(table, &parents);
    controls_build(&diff->controls, table, &parents, options->paired);

    for_each_side(side) {
        const struct sample_counts *counts = &inputs[side].display->profile->counts;
        diff->samples[side] =
            table->total[side] * (double)table->runs[side] / table->sample_cost[side];
        /* A tick that never came takes nothing from a count of bytes. */
        double missed = table->follows_speed ? (double)sample_counts_missed(counts) : 0;
        if (counts->lost || missed > 0)
            diff->lost_share[side] =
                ((double)counts->lost + missed) / ((double)sample_counts_taken(counts) + missed);
    }
    diff->basis.is_idle =
        table->per_second && (table->total[SIDE_NEW] > MAX_LOAD_FACTOR * table->total[SIDE_BASE] ||
                              (table->follows_speed && diff->samples[SIDE_BASE] < LEAST_SAMPLES));
    AUTO(vec_release) path_set whole = { 0 };
    for (uint32_t id = 0; id < table->paths.len; id++)
        vec_push(&whole, id);
    diff->basis.is_exact = call_gate_applies(table, inputs);
    if (diff->basis.is_exact) {
        diff->total = call_gate_estimate(diff, &whole);
        call_gate_decide(diff);
    } else {
        diff->total = estimate_as_measured(&diff->controls, &whole);
        decide(diff, &whole);
    }
    return diff;
}

void diff_list_changed_paths(const struct diff *diff, double margins, path_set *changed)
{
    const struct controls *controls = &diff->controls;
    AUTO_FREE path_set *parts = alloc_zeroed(controls->parts.len, sizeof(*parts));
    for (uint32_t id = 0; id < controls->part_of_path.len; id++)
        vec_push(&parts[controls->part_of_path.items[id]], id);
    for (path_set *part = parts; part < parts + controls->parts.len; part++) {
        struct estimate estimate = estimate_path_set(controls, part);
        if (estimate.growth / margins > estimate_margin(&estimate))
            vec_append(changed, part->items, part->len);
        vec_free(part);
    }
}

void diff_free(struct diff *diff)
{
    if (!diff)
        return;
    findings_free(&diff->regressions);
    findings_free(&diff->suspects);
    controls_free(&diff->controls);
    cost_table_free(&diff->table);
    free(diff);
}
