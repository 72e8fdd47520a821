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

struct amount spell_growth(const struct basis *basis, const struct estimate *estimate)
{
    if (!basis->is_idle && !basis->is_exact && basis->whole > 0)
        return spell_change(estimate, basis->whole);
    struct amount amount;
    double margin = estimate_margin(estimate);
    snprintf(amount.text, sizeof(amount.text), "%c%.16s ±%.16s", estimate->growth < 0 ? '-' : '+',
             spell_cost(basis->quantity, fabs(estimate->growth)).text,
             isfinite(margin) ? spell_cost(basis->quantity, margin).text : "?");
    return amount;
}

const char *former_name(const struct function *function)
{
    return function->guess ? function->names[SIDE_BASE] : NULL;
}

const char *comparison_unit_of_work(const struct comparison *comparison)
{
    const struct cost_table *table = &comparison->diff->table;
    return table->per_second ? "second" : table->seconds[SIDE_BASE] > 0 ? "recording" : "run";
}

static bool is_only_on(const struct prose *prose, const struct function *function, enum side side)
{
    const struct cost_table *table = &prose->comparison->diff->table;
    double samples = function->total[side] * (double)table->runs[side] / table->sample_cost[side];
    return function->total[!side] == 0 && samples >= TELLING_SAMPLES &&
           !(function->flags & FUNCTION_MAYBE_HIDDEN);
}

void prose_add_guess(const struct prose *prose, const struct function *function)
{
    if (!function->guess)
        return;
    buffer_add_text(prose->out, " (guess: was ");
    prose->add_name(prose->out, former_name(function));
    buffer_add_char(prose->out, ')');
}

void prose_add_function(const struct prose *prose, uint32_t id)
{
    const struct function *function = &prose->comparison->diff->table.functions.items[id];
    prose->add_name(prose->out, function_name(function));
    prose_add_guess(prose, function);
    if (is_only_on(prose, function, SIDE_NEW)) {
        buffer_add_text(prose->out, " (new)");
    } else if (is_only_on(prose, function, SIDE_BASE)) {
        buffer_add_text(prose->out, " (gone)");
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

static void add_unjudged_total(const struct prose *prose, const struct unjudged *unjudged)
{
    struct buffer *out = prose->out;
    const struct estimate *estimate = &unjudged->estimate;
    if (unjudged->kind == UNJUDGED_METRIC) {
        buffer_add_text(out, " The metric ");
        prose->add_name(out, unjudged->metric);
    } else if (unjudged->kind == UNJUDGED_WAITING) {
        buffer_add_text(out, " In one run of each alone, waiting");
    } else {
        buffer_printf(out, " %s", usage_titles[unjudged->kind]);
    }
    buffer_printf(out, " grew by %s", spell_cost(unjudged->quantity, estimate->growth).text);
    buffer_add_text(out, unjudged->per_second ? " a second" : "");
    /* One run cannot show how waiting varies, so its share would get too narrow an interval. */
    if (unjudged->whole > 0 && unjudged->kind != UNJUDGED_WAITING)
        buffer_printf(out, ", %s", spell_change(estimate, unjudged->whole).text);
}

static void add_unjudged(const struct prose *prose)
{
    vec_for_each(unjudged, &prose->comparison->changes->unjudged) {
        add_unjudged_total(prose, unjudged);
        buffer_printf(prose->out, "; %s.", unjudged_remedy(prose->comparison, unjudged));
    }
}

/* What a pass could have missed. */
static void add_limits_of_pass(const struct prose *prose)
{
    const struct diff *diff = prose->comparison->diff;
    const struct estimate *drift = &prose->comparison->changes->drift;
    double whole = diff->table.total[SIDE_BASE];
    struct buffer *out = prose->out;
    if (whole == 0 || diff_is_negligible(diff) || diff->basis.is_idle || diff->basis.is_exact)
        return;
    struct amount typical = units_share(diff->typically_detectable, whole);
    struct amount worst = units_share(diff->detectable, whole);
    buffer_printf(out, " The smallest that would have been seen is %s", typical.text);
    if (strcmp(typical.text, worst.text) != 0)
        buffer_printf(out, " in a typical function, and %s in the noisiest", worst.text);
    buffer_add_char(out, '.');
    /* A log may hold only this line, and must not hide that everything costs more. */
    if (drift->testable && drift->growth > fmax(diff->options.threshold, estimate_margin(drift)))
        buffer_printf(
            out, " An even growth of %s is taken for %s.", units_share(drift->growth, 1).text,
            diff->table.per_second ? "a drift in the load or the machine" : "the machine's drift");
}

static void add_pass(const struct prose *prose)
{
    const struct diff *diff = prose->comparison->diff;
    const struct run_checks *checks = prose->comparison->checks;
    struct buffer *out = prose->out;
    if (prose->comparison->changes->unjudged.len) {
        buffer_add_text(out, "Pass, but not all was judged.");
        add_unjudged(prose);
        buffer_add_text(out, " There is");
    } else {
        buffer_add_text(out, "Pass:");
    }
    buffer_printf(out,
                  diff->basis.is_exact ? " no function grew by more than %g%% of all "
                                       : " no evidence of a regression above %g%% in ",
                  100 * diff->options.threshold);
    prose_add_metric(prose, diff->basis.metric);
    buffer_add_text(out, diff->table.per_second ? " per second" : "");
    buffer_add_text(out, checks->waiting.is_made ? " or waiting" : "");
    if (checks->memory.is_made)
        buffer_printf(out, ", or above %g%% in peak memory", 100 * checks->memory.basis.threshold);
    buffer_add_char(out, '.');
    add_limits_of_pass(prose);
}

/* Says why the exit status differs from the verdict, where it does. */
static void add_gate_scope(const struct prose *prose)
{
    const struct run_checks *checks = prose->comparison->checks;
    if (checks->gates_only_memory && checks->memory.verdict != prose->comparison->diff->verdict)
        buffer_printf(prose->out,
                      " Only peak memory sets the exit status, and its verdict is %s; --fail-above "
                      "PERCENT gates the rest.",
                      verdict_name(checks->memory.verdict));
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
        prose_add_obstacle(prose);
    } else {
        add_pass(prose);
        return;
    }
    add_gate_scope(prose);
    if (prose->comparison->changes->unjudged.len)
        buffer_add_text(out, " Not all was judged.");
    add_unjudged(prose);
}

void prose_add_conclusion(const struct prose *prose)
{
    prose_add_verdict(prose);
    buffer_add_text(prose->out, prose->comparison->diff->obstacle ? " " : "");
    prose_add_remedy(prose);
}

void prose_add_key(const struct prose *prose, const struct basis *basis)
{
    if (basis->is_exact) {
        buffer_add_text(prose->out,
                        "Self is how often a function was called, and total adds the counted "
                        "calls below it. ± is the 95% interval, from how the runs differ.");
        return;
    }
    bool is_waiting = basis == &prose->comparison->checks->waiting.basis;
    buffer_add_text(prose->out, "A function's change in ");
    prose_add_metric(prose, basis->metric);
    buffer_add_text(prose->out, basis->table->per_second ? " per second of recorded time" : "");
    if (basis->is_idle)
        buffer_add_text(prose->out, " is an amount, since the base is too small for shares");
    else
        buffer_printf(prose->out, " is a share of the base's %s",
                      is_waiting ? "run time" : "total");
    buffer_add_text(prose->out, ", ± its 95% interval.");
    bool lacks_drift = basis->is_idle && !prose->comparison->changes->drift.testable;
    if (!is_waiting && !lacks_drift && basis->table->may_drift)
        buffer_printf(
            prose->out,
            " It is corrected for drift in %sthe machine's speed; costs and totals are as "
            "measured.",
            basis->table->per_second ? "the load and " : "");
}

void prose_add_extent(const struct prose *prose, enum side side)
{
    const struct diff *diff = prose->comparison->diff;
    size_t runs = diff->table.runs[side];
    if (diff->table.seconds[side] > 0)
        buffer_printf(prose->out, "%s recorded",
                      units_duration(1e9 * diff->table.seconds[side]).text);
    else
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
                                        spell_growth(&diff->basis, &diff->total) };
    for (enum usage usage = 0; comparison->changes->has_usage && usage < USAGE_COUNT; usage++) {
        const struct estimate *estimate = &comparison->changes->usage[usage];
        if (!changes_know_usage(comparison->changes, usage))
            continue;
        rows[count++] =
            (struct total_row){ usage_titles[usage],
                                usage == USAGE_PEAK ? QUANTITY_BYTES : QUANTITY_TIME, estimate,
                                spell_change(estimate, estimate->cost[SIDE_BASE]) };
        if (usage == USAGE_CPU && waiting->is_made)
            rows[count++] = (struct total_row){ "Waiting, as a share of the run", QUANTITY_TIME,
                                                &waiting->total,
                                                spell_growth(&waiting->basis, &waiting->total) };
    }
    return count;
}
