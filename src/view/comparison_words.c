/* Words the verdict, its causes, its remedy and its limits. */
#include "view/comparison_words.h"

#include <math.h>

enum {
    TELLING_SAMPLES = 8, /* the other side may have missed a function with fewer by chance */
};

static const char *const usage_titles[USAGE_COUNT] = { "CPU time", "Wall time", "Peak memory" };

struct amount spell_cost(enum quantity quantity, double cost)
{
    return quantity == QUANTITY_TIME    ? units_duration(cost)
           : quantity == QUANTITY_BYTES ? units_bytes(cost)
                                        : units_count(cost);
}

struct amount spell_change(const struct estimate *estimate, double whole)
{
    struct amount amount = { "-" };
    double percent = 100 * estimate->growth / whole,
           margin = 100 * estimate_margin(estimate) / whole;
    if (!(fabs(percent) < 1e9))
        return amount;
    percent = fabs(percent) < 0.05 ? 0 : percent;
    if (margin < 1e9)
        snprintf(amount.text, sizeof(amount.text), "%+.1f%% ±%.1f", percent, margin);
    else
        snprintf(amount.text, sizeof(amount.text), "%+.1f%% ±?", percent);
    return amount;
}

const char *former_name(const struct function *function)
{
    const char *before = function->names[SIDE_BASE];
    return before && function->total[SIDE_BASE] > 0 && before != function_name(function) ? before
                                                                                         : NULL;
}

static bool is_only_on(const struct prose *prose, const struct function *function, enum side side)
{
    const struct cost_table *table = &prose->comparison->diff->table;
    double samples = function->total[side] * (double)table->runs[side] / table->sample_cost[side];
    return function->total[!side] == 0 && samples >= TELLING_SAMPLES &&
           !(function->flags & FUNCTION_MAYBE_HIDDEN);
}

void prose_add_function(const struct prose *prose, uint32_t id)
{
    const struct function *function = &prose->comparison->diff->table.functions.items[id];
    prose->add_name(prose->out, function_name(function));
    if (former_name(function)) {
        buffer_add_text(prose->out, " (matched with ");
        prose->add_name(prose->out, former_name(function));
        buffer_add_char(prose->out, ')');
    } else if (is_only_on(prose, function, SIDE_NEW)) {
        buffer_add_text(prose->out, " (new)");
    } else if (is_only_on(prose, function, SIDE_BASE)) {
        buffer_add_text(prose->out, " (gone)");
    }
}

static void add_obstacle(const struct prose *prose)
{
    const struct diff *diff = prose->comparison->diff;
    struct buffer *out = prose->out;
    double unseen = prose->comparison->checks->unseen_waiting;
    switch (diff->obstacle) {
    case OBSTACLE_WEAK_EVIDENCE:
        prose_add_growth(prose, &diff->suspects.items[0], "may add");
        buffer_add_text(out, ", but the evidence is weak.");
        break;
    case OBSTACLE_DOMINANT:
        prose_add_growth(prose, &diff->suspects.items[0], "may add");
        buffer_add_text(out, ". It is most of the profile, so a slower machine looks the same.");
        break;
    case OBSTACLE_FEW_SAMPLES:
        buffer_printf(out, "%s and %s samples are too few to show a change of %g%%.",
                      units_count(round(diff->samples[SIDE_BASE])).text,
                      units_count(round(diff->samples[SIDE_NEW])).text,
                      100 * diff->options.threshold);
        break;
    case OBSTACLE_LOST_SAMPLES:
        buffer_printf(out, "%s of the base's samples and %s of the new ones were lost.",
                      units_share(diff->lost_share[SIDE_BASE], 1).text,
                      units_share(diff->lost_share[SIDE_NEW], 1).text);
        break;
    case OBSTACLE_NOISE:
        buffer_printf(
            out, "the runs vary so much that a regression of %s could go unseen.",
            (unseen ? units_share(unseen, 1) : units_share(diff->detectable, diff->basis.whole))
                .text);
        break;
    case OBSTACLE_INTERRUPTED:
        buffer_add_text(out, "the comparison was interrupted.");
        break;
    case OBSTACLE_NONE:
        break;
    }
}

const char *unjudged_remedy(const struct comparison *comparison, const struct unjudged *unjudged)
{
    const struct diff *diff = comparison->diff;
    bool paired = diff->options.paired;
    if (unjudged->kind == UNJUDGED_PEAK)
        return "--fail-memory-above PERCENT judges it";
    if (unjudged->kind == UNJUDGED_METRIC)
        return "--metric with that name judges it";
    if (!paired)
        return "hotwalk compare judges it";
    if (comparison->checks->wall.is_made)
        return "neither CPU time nor waiting is shown to be the cause, so it may be the machine, "
               "and a larger --repeat would tell";
    if (comparison->checks->waiting.is_made)
        return "compare judges it without filters, --delay, --paused and -d";
    return "compare judges it without --mode and --metric";
}

static void add_unjudged(const struct prose *prose)
{
    struct buffer *out = prose->out;
    vec_for_each(unjudged, &prose->comparison->changes->unjudged) {
        const struct estimate *estimate = &unjudged->estimate;
        if (unjudged->kind == UNJUDGED_METRIC) {
            buffer_add_text(out, " The metric ");
            prose->add_name(out, unjudged->metric);
        } else {
            buffer_printf(out, " %s", usage_titles[unjudged->kind]);
        }
        buffer_printf(out, " grew by %s", spell_cost(unjudged->quantity, estimate->growth).text);
        if (estimate->cost[SIDE_BASE] > 0)
            buffer_printf(out, ", %s", spell_change(estimate, estimate->cost[SIDE_BASE]).text);
        buffer_printf(out, "; %s.", unjudged_remedy(prose->comparison, unjudged));
    }
}

static void add_pass(const struct prose *prose)
{
    const struct diff *diff = prose->comparison->diff;
    const struct estimate *drift = &prose->comparison->changes->drift;
    double whole = diff->table.total[SIDE_BASE];
    struct buffer *out = prose->out;
    const struct run_checks *checks = prose->comparison->checks;
    if (prose->comparison->changes->unjudged.len) {
        buffer_add_text(out, "Pass, but not all was judged.");
        add_unjudged(prose);
        buffer_add_text(out, " There is");
    } else {
        buffer_add_text(out, "Pass:");
    }
    buffer_printf(out, " no evidence of a regression above %g%% in ",
                  100 * diff->options.threshold);
    prose_add_metric(prose, diff->basis.metric);
    buffer_add_text(out, checks->waiting.is_made ? " or waiting" : "");
    if (checks->memory.is_made)
        buffer_printf(out, ", or above %g%% in peak memory", 100 * checks->memory.basis.threshold);
    buffer_add_char(out, '.');
    if (whole == 0 || diff_is_negligible(diff))
        return;
    struct amount typical = units_share(diff->typically_detectable, whole);
    struct amount worst = units_share(diff->detectable, whole);
    buffer_printf(out, " The smallest that would have been seen is %s", typical.text);
    if (strcmp(typical.text, worst.text) != 0)
        buffer_printf(out, " in a typical function, and %s in the noisiest", worst.text);
    buffer_add_char(out, '.');
    /* A log may hold only this line, and must not hide that everything costs more. */
    if (drift->testable && drift->growth > fmax(diff->options.threshold, estimate_margin(drift)))
        buffer_printf(out, " An even growth of %s is taken for the machine's drift.",
                      units_share(drift->growth, 1).text);
}

void prose_add_verdict(const struct prose *prose)
{
    const struct diff *diff = prose->comparison->diff;
    struct buffer *out = prose->out;
    if (diff->verdict == VERDICT_REGRESSION) {
        buffer_add_text(out, "Regression: ");
        prose_add_growth(prose, &diff->regressions.items[0], "adds");
        buffer_printf(out, "; the threshold is %g%%.",
                      100 * diff->regressions.items[0].basis->threshold);
        prose_add_context(prose, &diff->regressions.items[0]);
    } else if (diff->verdict == VERDICT_INCONCLUSIVE) {
        buffer_add_text(out, "Inconclusive: ");
        add_obstacle(prose);
    } else {
        add_pass(prose);
        return;
    }
    if (prose->comparison->changes->unjudged.len)
        buffer_add_text(out, " Not all was judged.");
    add_unjudged(prose);
}

void prose_add_remedy(const struct prose *prose)
{
    const struct diff *diff = prose->comparison->diff;
    const char *option = diff->options.paired ? "compare --repeat" : "record --repeat";
    struct buffer *out = prose->out;
    if (diff->obstacle == OBSTACLE_NONE)
        return;
    buffer_add_text(out, "To decide it, ");
    if (diff->obstacle == OBSTACLE_LOST_SAMPLES)
        buffer_add_text(out, "record with a lower -F or a larger --ring-size.");
    else if (diff->obstacle == OBSTACLE_INTERRUPTED)
        buffer_add_text(out, "let it finish.");
    else if (diff->obstacle == OBSTACLE_FEW_SAMPLES && diff->runs_needed)
        buffer_printf(out,
                      "use a longer workload, a higher -F, or at least %zu runs a side (%s %zu).",
                      diff->runs_needed, option, diff->runs_needed);
    else if (diff->obstacle == OBSTACLE_FEW_SAMPLES)
        buffer_add_text(out, "use a longer workload or a higher -F, and check any filters.");
    else if (diff->runs_needed)
        buffer_printf(out, "use about %zu runs a side (%s %zu), or %s.", diff->runs_needed, option,
                      diff->runs_needed,
                      diff->options.paired ? "a quieter machine" : "hotwalk compare");
    else
        buffer_add_text(out, "run both builds in turn on one machine, with hotwalk compare.");
}

void prose_add_conclusion(const struct prose *prose)
{
    prose_add_verdict(prose);
    buffer_add_text(prose->out, prose->comparison->diff->obstacle ? " " : "");
    prose_add_remedy(prose);
}

void prose_add_key(const struct prose *prose, const struct basis *basis)
{
    bool is_waiting = basis == &prose->comparison->checks->waiting.basis;
    buffer_add_text(prose->out, "A function's change in ");
    prose_add_metric(prose, basis->metric);
    buffer_printf(prose->out, " is a share of the base's %s, ± its 95%% interval.",
                  is_waiting ? "run time" : "total");
    if (!is_waiting && basis->table->follows_speed)
        buffer_add_text(prose->out, " It is corrected for drift in the machine's speed; costs and "
                                    "totals are as measured.");
}

void prose_add_extent(const struct prose *prose, enum side side)
{
    const struct diff *diff = prose->comparison->diff;
    size_t runs = diff->table.runs[side];
    buffer_printf(prose->out, "%zu run%s", runs, runs == 1 ? "" : "s");
    if (diff->table.follows_speed)
        buffer_printf(prose->out, ", %s samples", units_count(round(diff->samples[side])).text);
}

size_t comparison_list_totals(const struct comparison *comparison,
                              struct total_row rows[MAX_TOTAL_ROWS])
{
    const struct diff *diff = comparison->diff;
    const struct run_check *waiting = &comparison->checks->waiting;
    size_t count = 0;
    rows[count++] = (struct total_row){ "Profiled", diff->table.quantity, &diff->total,
                                        diff->total.cost[SIDE_BASE] };
    for (enum usage usage = 0; comparison->changes->has_usage && usage < USAGE_COUNT; usage++) {
        const struct estimate *estimate = &comparison->changes->usage[usage];
        if (!changes_know_usage(comparison->changes, usage))
            continue;
        rows[count++] = (struct total_row){ usage_titles[usage],
                                            usage == USAGE_PEAK ? QUANTITY_BYTES : QUANTITY_TIME,
                                            estimate, estimate->cost[SIDE_BASE] };
        if (usage == USAGE_CPU && waiting->is_made)
            rows[count++] = (struct total_row){ "Waiting, as a share of the run", QUANTITY_TIME,
                                                &waiting->total, waiting->basis.whole };
    }
    return count;
}
