/* Shapes two profiles alike, has them compared, and turns the verdict into an exit status. */
#include "cli/gate.h"

#include "analysis/waiting.h"
#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/message.h"
#include "cli/subcommand.h"
#include "cli/summary.h"
#include "profile/selection.h"
#include "view/comparison_words.h"

static int parse_threshold(void *field, const char *value, struct error *err)
{
    double percent;
    const char *rest = number_scan_decimal(value, &percent);
    if (!rest || (*rest && strcmp(rest, "%") != 0) || percent > 1e6)
        return error_set(err, "'%.100s' is not a percentage; write one such as 2%% or 0.5", value);
    *(struct threshold *)field = (struct threshold){ true, percent / 100 };
    return 0;
}

static int parse_policy(void *field, const char *value, struct error *err)
{
    if (strcmp(value, "pass") != 0 && strcmp(value, "fail") != 0)
        return error_set(err, "'%.100s' is no outcome; choose pass or fail", value);
    *(enum inconclusive_policy *)field = *value == 'p' ? INCONCLUSIVE_PASSES : INCONCLUSIVE_FAILS;
    return 0;
}

#define GATE(field) offsetof(struct gate_settings, field)
const struct option gate_options[] = {
    { "fail-above", 0, "PERCENT",
      "exit with 1 for a regression above this share of the base's cost", parse_threshold,
      GATE(fail_above) },
    { "fail-memory-above", 0, "PERCENT", "exit with 1 if peak memory grows by more than this",
      parse_threshold, GATE(fail_memory_above) },
    { "inconclusive", 0, "pass|fail", "exit with 0 or 1, not 3, when the gate cannot decide",
      parse_policy, GATE(inconclusive) },
    { 0 },
};

const struct option gate_output_options[] = {
    { "output", 'o', "FILE", "write this .md, .json, .html, .svg or .folded; - is standard output",
      option_texts, GATE(output.paths) },
    { "format", 'f', "FORMAT", "top, md, json, html, svg or folded", option_text,
      GATE(output.format) },
    { "source", 0, NULL, "put the source of hot functions that both sides share into the page",
      option_flag, GATE(output.source) },
    { "source-dir", 0, "DIR", "also seek sources here, even private or newer ones", option_texts,
      GATE(output.source_dirs) },
    { 0 },
};

void gate_settings_free(struct gate_settings *settings)
{
    output_settings_free(&settings->output);
    shaping_free(&settings->shaping);
}

bool gate_is_set(const struct gate_settings *settings)
{
    return settings->fail_above.is_given || settings->fail_memory_above.is_given;
}

struct outputs *gate_open_outputs(const struct gate_settings *settings, struct error *err)
{
    if (settings->inconclusive && !gate_is_set(settings)) {
        error_format(err, "--inconclusive does nothing without a gate; add --fail-above PERCENT");
        return NULL;
    }
    vec_for_each(path, &settings->output.paths) {
        struct error ignored;
        const struct format *format = format_of_path(*path, &ignored);
        if (format && text_ends_with(*path, ".json") && !settings->output.format) {
            error_format(err, "%s cannot show a comparison; for the verdict as JSON add -f json",
                         format->name);
            return NULL;
        }
    }
    struct output_settings output = settings->output;
    if (output.format && strcmp(output.format, "markdown") == 0)
        output.format = "md";
    return outputs_open_among(&output, &settings->shaping, &comparison_formats, err);
}

/* The metric that either profile shows by default, if the other has it too. */
static const char *choose_metric(struct profile *const profiles[SIDE_COUNT])
{
    for_each_side(side) {
        const char *name = measure_of(profiles[side], profiles[side]->default_metric).name;
        if (profile_find_metric(profiles[!side], name) >= 0)
            return name;
    }
    return measure_of(profiles[SIDE_BASE], profiles[SIDE_BASE]->default_metric).name;
}

static int exhibit_open(struct exhibit *exhibit, const struct trial *trial,
                        const struct shaping *shaping, const char *metric,
                        struct profile *const profiles[SIDE_COUNT], struct error *err)
{
    exhibit->shaping = *shaping;
    exhibit->shaping.metric = metric;
    for_each_side(side) {
        exhibit->shaped[side] = profile_shape(profiles[side], &exhibit->shaping, err);
        if (!exhibit->shaped[side])
            return error_prefix(err, "%.300s", trial->titles[side]);
        exhibit->inputs[side].display = display_new(exhibit->shaped[side], &exhibit->shaping);
    }
    if (exhibit->inputs[SIDE_BASE].display->measure.quantity !=
        exhibit->inputs[SIDE_NEW].display->measure.quantity)
        return error_set(err,
                         "the two profiles measure '%.100s' in different units; choose another "
                         "--metric, or record both alike",
                         metric);
    return 0;
}

static void exhibit_free(struct exhibit *exhibit)
{
    for_each_side(side) {
        display_free(exhibit->inputs[side].display);
        profile_free(exhibit->shaped[side]);
    }
}

/* That metric if both profiles have it, and else the one that they show by default. */
static const char *prefer_metric(struct profile *const profiles[SIDE_COUNT], const char *metric)
{
    bool is_shared = profile_find_metric(profiles[SIDE_BASE], metric) >= 0 &&
                     profile_find_metric(profiles[SIDE_NEW], metric) >= 0;
    return is_shared ? metric : choose_metric(profiles);
}

bool gate_needs_details(const struct gate_settings *settings)
{
    vec_for_each(condition, &settings->shaping.wheres) {
        AUTO_FREE char *key = condition_key(*condition);
        if (label_key_of(key)->is_detail)
            return true;
    }
    return false;
}

bool gate_narrows(const struct gate_settings *settings)
{
    const struct shaping *shaping = &settings->shaping;
    return shaping->filters.len || shaping->excludes.len || shaping->wheres.len ||
           shaping->selects.len || shaping->threshold_ns;
}

static int judge_memory(struct trial *trial, const struct gate_settings *settings,
                        struct profile *const profiles[SIDE_COUNT], struct error *err)
{
    const char *metric = prefer_metric(profiles, METRIC_HEAP_PEAK);
    bool has_heap = strcmp(metric, METRIC_HEAP_PEAK) == 0;
    if (!has_heap || run_checks_prefer_resident(profiles))
        metric = prefer_metric(profiles, METRIC_PEAK);
    if (!has_heap && strcmp(metric, METRIC_PEAK) != 0 &&
        !(profiles[SIDE_BASE]->runs.len && profiles[SIDE_NEW]->runs.len))
        return error_set(err, "--fail-memory-above needs the peak memory of both profiles; record "
                              "a command, or use --mode cpu,memory");
    if (exhibit_open(&trial->memory, trial, &settings->shaping, metric, profiles, err) < 0)
        return -1;
    trial->checks.gates_only_memory = !settings->fail_above.is_given;
    run_checks_judge_memory(&trial->checks, trial->diff, trial->memory.inputs,
                            settings->fail_memory_above.share);
    return 0;
}

int trial_judge(struct trial *trial, const struct gate_settings *settings,
                struct profile *const profiles[SIDE_COUNT], bool paired, double alpha,
                struct error *err)
{
    const struct shaping *shaping = &settings->shaping;
    struct profile *const *timed = trial->timed_profiles;
    trial->profiles = (struct page_profiles){ profiles[SIDE_NEW], profiles[SIDE_BASE] };
    if (exhibit_open(&trial->main, trial, shaping,
                     shaping->metric ? shaping->metric : choose_metric(profiles), profiles,
                     err) < 0 ||
        (timed && exhibit_open(&trial->waiting, trial, shaping,
                               prefer_metric(timed, METRIC_WAITING), timed, err) < 0))
        return -1;
    struct time_check_options time_options = { trial->waiting.inputs,
                                               !trial->runs_are_cut && !gate_narrows(settings) };
    struct diff_options options = {
        .threshold =
            settings->fail_above.is_given ? settings->fail_above.share : DIFF_DEFAULT_THRESHOLD,
        .alpha = alpha,
        .paired = paired,
        .run_time = timed ? run_checks_base_time(&time_options) : 0,
    };
    trial->diff = diff_new(trial->main.inputs, &options);
    if (timed)
        run_checks_judge_time(&trial->checks, trial->diff, &time_options);
    if (trial->counted_profiles) {
        if (exhibit_open(&trial->calls, trial, shaping, METRIC_CALLS, trial->counted_profiles,
                         err) < 0)
            return -1;
        trial->counts = diff_new(trial->calls.inputs, &(struct diff_options){ 0 });
    }
    if (trial->diff->basis.is_exact && gate_is_set(settings) &&
        strcmp(profile_fact(profiles[SIDE_BASE], FACT_COUNTED),
               profile_fact(profiles[SIDE_NEW], FACT_COUNTED)) != 0)
        return error_set(err,
                         "the two profiles count different things, '%.200s' and '%.200s'; record "
                         "both with the same --count",
                         profile_fact(profiles[SIDE_BASE], FACT_COUNTED),
                         profile_fact(profiles[SIDE_NEW], FACT_COUNTED));
    if (!settings->fail_memory_above.is_given)
        return 0;
    return judge_memory(trial, settings, timed ? timed : profiles, err);
}

void trial_free(struct trial *trial)
{
    diff_free(trial->diff);
    diff_free(trial->counts);
    exhibit_free(&trial->calls);
    run_checks_free(&trial->checks);
    exhibit_free(&trial->main);
    exhibit_free(&trial->waiting);
    exhibit_free(&trial->memory);
}

static int render(const struct format *format, const void *comparison,
                  const struct shaping *shaping, struct buffer *out, struct error *err)
{
    comparison_render(format, comparison, out);
    return 0;
}

static int status_of(const struct trial *trial, const struct gate_settings *settings)
{
    enum verdict verdict =
        trial->checks.gates_only_memory ? trial->checks.memory.verdict : trial->diff->verdict;
    if (verdict == VERDICT_PASS || !gate_is_set(settings))
        return EXIT_OK;
    if (verdict == VERDICT_REGRESSION || settings->inconclusive == INCONCLUSIVE_FAILS)
        return EXIT_REGRESSION;
    return settings->inconclusive == INCONCLUSIVE_PASSES ? EXIT_OK : EXIT_INCONCLUSIVE;
}

/* A log should say why a job failed, also when the report went to files. */
static void print_verdict(const struct comparison *comparison)
{
    AUTO(buffer_free) struct buffer line = { 0 };
    prose_add_conclusion(&(struct prose){ comparison, &line, buffer_add_text });
    message_print("%s", buffer_text(&line));
}

int trial_report(const struct trial *trial, const struct gate_settings *settings,
                 struct outputs *outputs, struct error *err)
{
    AUTO(changes_free) struct changes changes = { 0 };
    changes_find(&changes, trial->diff, &trial->checks);
    struct comparison comparison = { trial->diff,
                                     &changes,
                                     &trial->checks,
                                     trial->main.inputs,
                                     .is_gate = gate_is_set(settings),
                                     .counts = trial->counts };
    if (!settings->output.paths.len)
        comparison.columns = terminal_columns(STDOUT_FILENO);
    struct buffer titles[SIDE_COUNT] = { 0 };
    for_each_side(side) {
        text_add_clean(&titles[side], trial->titles[side], strlen(trial->titles[side]));
        comparison.titles[side] = buffer_text(&titles[side]);
    }
    message_clear_progress();
    summary_warn_if_ungrouped(
        (const struct profile *[]){ trial->main.shaped[SIDE_BASE], trial->main.shaped[SIDE_NEW] },
        SIDE_COUNT, &settings->shaping);
    int result = outputs_write_with(outputs, render, &comparison, trial->profiles, err);
    if (result == 0 && !outputs_use_stdout(outputs))
        print_verdict(&comparison);
    for_each_side(side)
        buffer_free(&titles[side]);
    return result < 0 ? -1 : status_of(trial, settings);
}
