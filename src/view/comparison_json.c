/* Writes a comparison for programs. docs/ci.md lists the fields, which never change. */
#include <math.h>

#include "base/clock.h"
#include "base/json.h"
#include "view/comparison_words.h"

static void add_text_or_null(struct json *json, const char *text)
{
    if (text && *text)
        json_add_text(json, text);
    else
        json_add_null(json);
}

static void add_interval(struct json *json, const struct estimate *estimate, double scale)
{
    double margin = estimate_margin(estimate);
    json_open_array(json);
    json_add_double(json, scale * (estimate->growth - margin));
    json_add_double(json, scale * (estimate->growth + margin));
    json_close_array(json);
}

static void add_percent_members(struct json *json, const struct estimate *estimate, double whole)
{
    json_add_double(json_key(json, "percent"), 100 * estimate->growth / whole);
    add_interval(json_key(json, "percent_interval"), estimate, 100 / whole);
}

static void add_estimate_members(struct json *json, const struct estimate *estimate, double whole)
{
    json_add_double(json_key(json, "base"), estimate->cost[SIDE_BASE]);
    json_add_double(json_key(json, "new"), estimate->cost[SIDE_NEW]);
    json_add_double(json_key(json, "change"), estimate->growth);
    add_interval(json_key(json, "interval"), estimate, 1);
    add_percent_members(json, estimate, whole);
}

static void add_estimate(struct json *json, const struct estimate *estimate, double whole)
{
    json_open_object(json);
    add_estimate_members(json, estimate, whole);
    json_close_object(json);
}

/* `function` may be NULL. */
static void add_guess_members(struct json *json, const struct function *function)
{
    static const char *const evidences[] = {
        [EVIDENCE_NAME] = "name",   [EVIDENCE_CODE] = "code",       [EVIDENCE_CALLEES] = "callees",
        [EVIDENCE_ORDER] = "order", [EVIDENCE_PROCESS] = "process",
    };
    add_text_or_null(json_key(json, "former_name"), function ? former_name(function) : NULL);
    add_text_or_null(json_key(json, "guessed_from"),
                     function ? evidences[function->evidence] : NULL);
}

static void add_name_members(struct json *json, const struct function *function)
{
    json_add_text(json_key(json, "function"), function_name(function));
    add_guess_members(json, function);
}

static void add_finding(struct json *json, const struct finding *finding)
{
    static const char *const causes[] = {
        [CAUSE_SELF] = "self",           [CAUSE_NEW] = "new",
        [CAUSE_CALLS] = "calls",         [CAUSE_SPREAD] = "spread",
        [CAUSE_WAITS] = "waits",         [CAUSE_MEMORY] = "memory",
        [CAUSE_WHOLE_RUN] = "whole_run", [CAUSE_MORE_CALLS] = "more_calls",
    };
    const struct basis *basis = finding->basis;
    const struct function *functions = basis->table ? basis->table->functions.items : NULL;
    json_open_object(json);
    json_add_text(json_key(json, "function"), finding_name(finding));
    add_guess_members(
        json, functions && finding->function != NO_FUNCTION ? &functions[finding->function] : NULL);
    json_add_text(json_key(json, "metric"), basis->metric);
    json_add_text(json_key(json, "cause"), causes[finding->cause]);
    add_text_or_null(json_key(json, "callee"), functions && finding->callee != NO_FUNCTION
                                                   ? function_name(&functions[finding->callee])
                                                   : NULL);
    if (finding->line) {
        json_add_text(json_key(json, "file"), finding->file);
        json_add_int(json_key(json, "line"), finding->line);
    }
    add_estimate_members(json, &finding->estimate, basis->whole);
    json_add_double(json_key(json, "p"), finding->estimate.p);
    json_open_array(json_key(json, "callers"));
    for (size_t i = 0; functions && i < finding->callers.len; i++)
        json_add_text(json, function_name(&functions[finding->callers.items[i]]));
    json_close_array(json);
    json_close_object(json);
}

static void add_findings(struct json *json, const vec_finding *findings)
{
    json_open_array(json);
    vec_for_each(finding, findings)
        add_finding(json, finding);
    json_close_array(json);
}

static void add_scope_members(struct json *json, const struct comparison *comparison)
{
    const struct run_checks *checks = comparison->checks;
    const struct run_check *all[] = { &checks->waiting, &checks->wall, &checks->memory };
    json_open_array(json_key(json, "judged"));
    json_add_text(json, comparison->diff->basis.metric);
    for (size_t i = 0; i < ARRAY_LEN(all); i++)
        if (all[i]->is_made)
            json_add_text(json, all[i]->basis.metric);
    json_close_array(json);
    json_open_array(json_key(json, "unjudged"));
    vec_for_each(unjudged, &comparison->changes->unjudged) {
        json_open_object(json);
        json_add_text(json_key(json, "metric"), unjudged->metric);
        add_estimate_members(json, &unjudged->estimate, unjudged->whole);
        json_add_text(json_key(json, "remedy"), unjudged_remedy(comparison, unjudged));
        json_close_object(json);
    }
    json_close_array(json);
}

static void add_sentence(struct json *json, const struct comparison *comparison,
                         void (*add)(const struct prose *))
{
    AUTO(buffer_free) struct buffer text = { 0 };
    add(&(struct prose){ comparison, &text, buffer_add_text });
    add_text_or_null(json, buffer_text(&text));
}

static void add_verdict_members(struct json *json, const struct comparison *comparison)
{
    static const char *const reasons[] = {
        [OBSTACLE_WEAK_EVIDENCE] = "weak_evidence", [OBSTACLE_DOMINANT] = "dominant_function",
        [OBSTACLE_EVEN_GROWTH] = "even_growth",     [OBSTACLE_FEW_SAMPLES] = "few_samples",
        [OBSTACLE_LOST_SAMPLES] = "lost_samples",   [OBSTACLE_NOISE] = "noise",
        [OBSTACLE_INTERRUPTED] = "interrupted",     [OBSTACLE_VARYING_CALLS] = "varying_calls",
        [OBSTACLE_NO_CALLS] = "no_calls",           [OBSTACLE_UNCOUNTED_CALLS] = "uncounted_calls",
    };
    const struct diff *diff = comparison->diff;
    json_add_text(json_key(json, "verdict"), verdict_name(diff->verdict));
    add_findings(json_key(json, "regressions"), &diff->regressions);
    add_findings(json_key(json, "suspects"), &diff->suspects);
    add_sentence(json_key(json, "summary"), comparison, prose_add_verdict);
    add_text_or_null(json_key(json, "reason"), reasons[diff->obstacle]);
    add_sentence(json_key(json, "remedy"), comparison, prose_add_remedy);
    json_add_bool(json_key(json, "gate"), comparison->is_gate);
    json_add_double(json_key(json, "threshold_percent"), 100 * diff->options.threshold);
    json_add_double(json_key(json, "detectable_percent"),
                    100 * diff->detectable / diff->table.total[SIDE_BASE]);
    json_add_double(json_key(json, "typically_detectable_percent"),
                    100 * diff->typically_detectable / diff->table.total[SIDE_BASE]);
}

static void add_gaps(struct json *json, const vec_stretch *gaps)
{
    json_open_array(json);
    vec_for_each(gap, gaps) {
        json_open_object(json);
        json_add_fixed(json_key(json, "from"), gap->from_ns / NS_PER_MS, 3);
        json_add_fixed(json_key(json, "to"), gap->to_ns / NS_PER_MS, 3);
        json_close_object(json);
    }
    json_close_array(json);
}

static void add_input_members(struct json *json, const struct comparison *comparison)
{
    static const char *const units[] = {
        [QUANTITY_COUNT] = "count",
        [QUANTITY_TIME] = "nanoseconds",
        [QUANTITY_BYTES] = "bytes",
    };
    const struct diff *diff = comparison->diff;
    json_add_bool(json_key(json, "interleaved"), diff->options.paired);
    json_add_text(json_key(json, "metric"), comparison->inputs[SIDE_BASE].display->measure.name);
    json_add_text(json_key(json, "unit"), units[diff->table.quantity]);
    json_add_text(json_key(json, "per"), comparison_unit_of_work(comparison));
    for_each_side(side) {
        const struct profile *profile = comparison->inputs[side].display->profile;
        const struct sample_counts *counts = &profile->counts;
        json_open_object(json_key(json, side == SIDE_BASE ? "base" : "new"));
        json_add_text(json_key(json, "name"), comparison->titles[side]);
        json_add_int(json_key(json, "runs"), (int64_t)diff->table.runs[side]);
        json_add_double(json_key(json, "samples"),
                        diff->table.follows_speed ? round(diff->samples[side]) : NAN);
        json_add_int(json_key(json, "lost"), (int64_t)counts->lost);
        json_add_int(json_key(json, "missed"), (int64_t)sample_counts_missed(counts));
        json_add_double(json_key(json, "recorded_seconds"),
                        diff->table.seconds[side] > 0 ? diff->table.seconds[side] : NAN);
        add_gaps(json_key(json, "gaps"), &profile->gaps);
        json_close_object(json);
    }
}

static void add_total_members(struct json *json, const struct comparison *comparison)
{
    static const char *const keys[USAGE_COUNT] = { "cpu_time", "wall_time", "peak_memory" };
    const struct diff *diff = comparison->diff;
    add_estimate(json_key(json, "total"), &diff->total, diff->total.cost[SIDE_BASE]);
    const struct run_check *waiting = &comparison->checks->waiting;
    if (waiting->is_made)
        add_estimate(json_key(json, "waiting"), &waiting->total, waiting->basis.whole);
    else
        json_add_null(json_key(json, "waiting"));
    json_key(json, "drift");
    if (comparison->changes->drift.testable) {
        json_open_object(json);
        add_percent_members(json, &comparison->changes->drift, 1);
        json_close_object(json);
    } else {
        json_add_null(json);
    }
    for (size_t i = 0; i < USAGE_COUNT; i++) {
        const struct estimate *usage = &comparison->changes->usage[i];
        if (changes_know_usage(comparison->changes, i))
            add_estimate(json_key(json, keys[i]), usage, usage->cost[SIDE_BASE]);
        else
            json_add_null(json_key(json, keys[i]));
    }
}

void comparison_add_json(const struct comparison *comparison, struct buffer *out)
{
    const struct cost_table *table = &comparison->diff->table;
    struct json json = json_onto(out);
    json_open_object(&json);
    add_verdict_members(&json, comparison);
    add_scope_members(&json, comparison);
    add_input_members(&json, comparison);
    add_total_members(&json, comparison);

    json_open_array(json_key(&json, "functions"));
    vec_for_each(change, &comparison->changes->functions) {
        json_open_object(&json);
        add_name_members(&json, &table->functions.items[change->function]);
        add_estimate(json_key(&json, "self"), &change->self, table->total[SIDE_BASE]);
        add_estimate(json_key(&json, "total"), &change->total, table->total[SIDE_BASE]);
        json_close_object(&json);
    }
    json_close_array(&json);
    json_add_int(json_key(&json, "functions_left_out"), (int64_t)comparison->changes->left_out);

    AUTO(interner_free) struct interner notes = { 0 };
    comparison_list_notes(comparison, &notes);
    comparison_list_notices(comparison, &notes);
    json_open_array(json_key(&json, "notes"));
    for (uint32_t id = 0; id < interner_count(&notes); id++)
        json_add_text(&json, interner_bytes(&notes, id));
    json_close_array(&json);
    json_close_object(&json);
    buffer_add_char(out, '\n');
}
