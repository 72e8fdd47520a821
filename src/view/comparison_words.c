/* Words the verdict, its causes, its remedy and its limits. */
#include "view/comparison_words.h"

#include <math.h>

enum {
    SHOWN_CALLERS = 3,
    TELLING_SAMPLES = 8, /* the other side may have missed a function with fewer by chance */
};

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

static const struct function *function_of(const struct prose *prose, uint32_t id)
{
    return &prose->comparison->diff->table.functions.items[id];
}

static void add_name_of(const struct prose *prose, uint32_t id)
{
    prose->add_name(prose->out, function_name(function_of(prose, id)));
}

static bool is_only_on(const struct prose *prose, const struct function *function, enum side side)
{
    const struct cost_table *table = &prose->comparison->diff->table;
    double samples = function->total[side] * (double)table->runs[side] / table->sample_cost[side];
    return function->total[!side] == 0 && samples >= TELLING_SAMPLES;
}

void prose_add_function(const struct prose *prose, uint32_t id)
{
    const struct function *function = function_of(prose, id);
    add_name_of(prose, id);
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

static void add_growth(const struct prose *prose, const struct finding *finding, const char *verb)
{
    const struct cost_table *table = &prose->comparison->diff->table;
    add_name_of(prose, finding->function);
    buffer_printf(prose->out, " %s %s a run", verb,
                  spell_cost(table->quantity, finding->estimate.growth).text);
    if (table->total[SIDE_BASE] > 0)
        buffer_printf(prose->out, ", %s of the base's total",
                      spell_change(&finding->estimate, table->total[SIDE_BASE]).text);
}

static void add_obstacle(const struct prose *prose)
{
    const struct diff *diff = prose->comparison->diff;
    struct buffer *out = prose->out;
    switch (diff->obstacle) {
    case OBSTACLE_WEAK_EVIDENCE:
        add_growth(prose, &diff->suspects.items[0], "may add");
        buffer_add_text(out, ", but the evidence is weak.");
        break;
    case OBSTACLE_DOMINANT:
        add_growth(prose, &diff->suspects.items[0], "may add");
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
        buffer_printf(out, "the runs vary so much that a regression of %s could go unseen.",
                      units_share(diff->detectable, diff->table.total[SIDE_BASE]).text);
        break;
    case OBSTACLE_INTERRUPTED:
        buffer_add_text(out, "the comparison was interrupted.");
        break;
    case OBSTACLE_NONE:
        break;
    }
}

static void add_pass(const struct prose *prose)
{
    const struct diff *diff = prose->comparison->diff;
    const struct estimate *drift = &prose->comparison->changes->drift;
    double whole = diff->table.total[SIDE_BASE];
    struct buffer *out = prose->out;
    buffer_printf(out, "Pass: no evidence of a regression above %g%%.",
                  100 * diff->options.threshold);
    if (whole == 0)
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
    double percent = 100 * diff->options.threshold;
    struct buffer *out = prose->out;
    if (diff->verdict == VERDICT_REGRESSION) {
        buffer_add_text(out, "Regression: ");
        add_growth(prose, &diff->regressions.items[0], "adds");
        buffer_printf(out, "; the threshold is %g%%.", percent);
    } else if (diff->verdict == VERDICT_INCONCLUSIVE) {
        buffer_add_text(out, "Inconclusive: ");
        add_obstacle(prose);
    } else {
        add_pass(prose);
    }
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

void prose_add_cause(const struct prose *prose, const struct finding *finding)
{
    static const char *const causes[] = {
        [CAUSE_SELF] = "its own cost grew",
        [CAUSE_NEW] = "it is new",
        [CAUSE_CALLS] = "it spends more in unchanged code",
        [CAUSE_SPREAD] = "the growth is spread over what it calls",
    };
    buffer_add_text(prose->out, causes[finding->cause]);
    if (finding->callee != NO_FUNCTION) {
        buffer_add_text(prose->out, ", mostly in ");
        add_name_of(prose, finding->callee);
    }
}

void prose_add_callers(const struct prose *prose, const struct finding *finding)
{
    uint32_t nearest[SHOWN_CALLERS];
    size_t count = 0;
    for (size_t i = finding->callers.len; i-- > 0 && count < SHOWN_CALLERS;)
        if (i == 0 || !(function_of(prose, finding->callers.items[i])->flags & FUNCTION_LIBRARY))
            nearest[count++] = finding->callers.items[i];
    while (count-- > 0) {
        add_name_of(prose, nearest[count]);
        buffer_add_text(prose->out, count ? " → " : "");
    }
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
                              struct total_row rows[USAGE_COUNT + 1])
{
    const struct estimate *usage = comparison->changes->usage;
    const struct diff *diff = comparison->diff;
    rows[0] = (struct total_row){ "Profiled", diff->table.quantity, &diff->total };
    rows[1] = (struct total_row){ "CPU time", QUANTITY_TIME, &usage[USAGE_CPU] };
    rows[2] = (struct total_row){ "Wall time", QUANTITY_TIME, &usage[USAGE_WALL] };
    rows[3] = (struct total_row){ "Peak memory", QUANTITY_BYTES, &usage[USAGE_PEAK] };
    return comparison->changes->has_usage ? USAGE_COUNT + 1 : 1;
}

static void add_note(struct interner *notes, struct buffer *note)
{
    interner_add(notes, note->items, note->len);
    note->len = 0;
}

static void note_unknowns(const struct comparison *comparison, struct interner *notes)
{
    const struct cost_table *table = &comparison->diff->table;
    if (table->runs[SIDE_BASE] == 1 || table->runs[SIDE_NEW] == 1)
        interner_add_text(notes, "A profile of one run cannot show how runs vary, so the intervals "
                                 "assume 2% beyond sampling error. record --repeat 5 measures it.");
    if (table->follows_speed && table->quantity == QUANTITY_COUNT)
        interner_add_text(notes, "The sampling rate is unknown, so counts are taken for samples, "
                                 "and another rate or length of recording shows as drift.");
}

static void note_uneven_machine(const struct comparison *comparison, struct interner *notes)
{
    const double telling_drift = 0.03;
    const struct estimate *drift = &comparison->changes->drift;
    if (comparison->diff->verdict == VERDICT_REGRESSION && drift->testable &&
        fabs(drift->growth) >= telling_drift)
        interner_add_text(notes, "The machine's speed differed between the recordings, and a busy "
                                 "neighbour slows some code far more than the rest. hotwalk "
                                 "compare can confirm this regression.");
}

/* Growth of the whole run that the gate's metric cannot see. */
static void note_unseen_growth(const struct comparison *comparison, struct interner *notes)
{
    const struct diff *diff = comparison->diff;
    const char *metric = comparison->inputs[SIDE_BASE].display->measure.name;
    bool grew[USAGE_COUNT];
    if (!comparison->changes->has_usage || diff->verdict != VERDICT_PASS)
        return;
    for (size_t i = 0; i < USAGE_COUNT; i++) {
        const struct estimate *usage = &comparison->changes->usage[i];
        grew[i] = usage->growth - estimate_margin(usage) >
                  fmax(0.05, diff->options.threshold) * usage->cost[SIDE_BASE];
    }
    if (grew[USAGE_WALL] && !grew[USAGE_CPU] && strcmp(metric, "wall") != 0)
        interner_add_text(notes, "Wall time grew while CPU time did not. To gate on waiting, "
                                 "record with --mode wall.");
    if (grew[USAGE_PEAK] && diff->table.quantity != QUANTITY_BYTES)
        interner_add_text(notes, "Peak memory grew. To gate on it, record with --mode memory.");
}

void comparison_list_notes(const struct comparison *comparison, struct interner *notes)
{
    const struct estimate *drift = &comparison->changes->drift;
    AUTO(buffer_free) struct buffer note = { 0 };
    if (drift->testable && fabs(drift->growth) >= 0.005) {
        buffer_printf(&note,
                      "A drift of %s, common to most functions, is taken out of their changes. "
                      "Stored profiles cannot tell the machine's speed from an even change in the "
                      "program; hotwalk compare can.",
                      spell_change(drift, 1).text);
        add_note(notes, &note);
    }
    note_uneven_machine(comparison, notes);
    note_unknowns(comparison, notes);
    note_unseen_growth(comparison, notes);
    for_each_side(side) {
        const struct profile *profile = comparison->inputs[side].display->profile;
        const char *which = side == SIDE_BASE ? "Base" : "New";
        if (profile->account.lost) {
            buffer_printf(&note, "%s: %s samples were lost, and are in no figure.", which,
                          units_count((double)profile->account.lost).text);
            add_note(notes, &note);
        }
    }
}

void comparison_list_notices(const struct comparison *comparison, struct interner *notes)
{
    AUTO(buffer_free) struct buffer note = { 0 };
    for_each_side(side) {
        const struct profile *profile = comparison->inputs[side].display->profile;
        vec_for_each(notice, &profile->notices) {
            buffer_printf(&note, "Note: %s.", profile_string(profile, *notice));
            add_note(notes, &note);
        }
    }
}
