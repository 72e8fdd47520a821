/* Takes profiles with known costs through the gate, to its verdict and its words. */
#include "unit.h"

#include "analysis/schedule.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "cli/gate.h"
#include "cli/subcommand.h"
#include "profiles.h"
#include "view/comparison.h"

enum {
    MAX_RUNS = 6,
};

/* One side. Beside `parse`, three functions take 200 ms each. */
struct build {
    int64_t parse_ms[MAX_RUNS], peak_mib[MAX_RUNS]; /* for each run; a 0 ends them */
};

#define SIX(value)                               \
    {                                            \
        value, value, value, value, value, value \
    }

static struct profile *profile_of(const struct build *build)
{
    struct profile *profile = cpu_profile_new();
    for (size_t run = 0; run < MAX_RUNS && build->parse_ms[run]; run++) {
        const char *const stacks[] = { "main;parse", "main;read", "main;sort", "main;emit" };
        AUTO_FREE char *labels = alloc_printf("process=app run=%zu", run + 1);
        for (size_t i = 0; i < ARRAY_LEN(stacks); i++)
            add_cpu_samples(profile, labels, stacks[i], i ? 200 : build->parse_ms[run]);
        int64_t ns = (600 + build->parse_ms[run]) * NS_PER_MS;
        vec_push(&profile->runs, { ns, ns, build->peak_mib[run] << 20 });
    }
    return profile;
}

struct outcome {
    enum verdict verdict;
    bool stops; /* compare would make no more runs */
    int status;
    struct buffer json, table;
};

static void outcome_free(struct outcome *outcome)
{
    buffer_free(&outcome->json);
    buffer_free(&outcome->table);
}

static struct outcome judge_profiles(struct profile *base, struct profile *new,
                                     const struct gate_settings *settings)
{
    struct profile *const profiles[] = { base, new };
    AUTO(trial_free) struct trial trial = { { "base", "new" } };
    struct error err;
    bool paired = base->runs.len && base->runs.len == new->runs.len;
    assert_int_equal(trial_judge(&trial, settings, profiles, paired, DIFF_FALSE_ALARM_RATE, &err),
                     0);
    AUTO(changes_free) struct changes changes = { 0 };
    changes_find(&changes, trial.diff, &trial.checks);
    struct outcome outcome = { trial.diff->verdict, schedule_stops(trial.diff) };
    const struct comparison comparison = {
        trial.diff, &changes, &trial.checks, trial.main.inputs, { "base", "new" }
    };
    comparison_add_json(&comparison, &outcome.json);
    comparison_add_table(&comparison, &outcome.table);

    const struct gate_settings discarding = { .output.paths = TEXTS("/dev/null") };
    AUTO(outputs_freep) struct outputs *outputs = gate_open_outputs(&discarding, &err);
    assert_non_null(outputs);
    outcome.status = trial_report(&trial, settings, outputs, &err);
    return outcome;
}

static struct outcome judge(struct build base, struct build new,
                            const struct gate_settings *settings)
{
    AUTO(profile_freep) struct profile *before = profile_of(&base), *after = profile_of(&new);
    return judge_profiles(before, after, settings);
}

static const struct gate_settings cpu_gate = { .fail_above = { true, 0.02 } };
static const struct gate_settings memory_gate = { .fail_memory_above = { true, 0.1 } };
static const struct gate_settings both_gates = { { true, 0.02 }, { true, 0.1 } };
static const struct build steady = { SIX(200), SIX(100) };

static void the_memory_gate_alone_still_reports_a_slower_program(void **state)
{
    const struct build slower = { SIX(400), SIX(100) };
    AUTO(outcome_free) struct outcome alone = judge(steady, slower, &memory_gate);
    const char *json = buffer_text(&alone.json);
    assert_contains(json, "\"verdict\":\"regression\",\"regressions\":[{\"function\":\"parse\"");
    assert_contains(json, "\"judged\":[\"samples\",\"peak\"]");
    assert_contains(json, "Only peak memory sets the exit status, and its verdict is pass;");
    assert_true(alone.stops);
    assert_int_equal(alone.status, EXIT_OK);

    AUTO(outcome_free) struct outcome both = judge(steady, slower, &both_gates);
    assert_contains(buffer_text(&both.json), "\"Regression: parse adds 200 ms of CPU time");
    assert_null(strstr(buffer_text(&both.json), "Only peak memory"));
}

static void the_memory_gate_alone_lists_growth_of_both_kinds(void **state)
{
    AUTO(outcome_free)
    struct outcome outcome = judge(steady, (struct build){ SIX(400), SIX(150) }, &memory_gate);
    assert_contains(buffer_text(&outcome.json), "\"metric\":\"samples\",\"cause\":\"self\"");
    assert_contains(buffer_text(&outcome.json), "\"metric\":\"peak\",\"cause\":");
    assert_int_equal(outcome.status, EXIT_REGRESSION);
    assert_null(strstr(buffer_text(&outcome.table), "Only peak memory"));
}

static void a_slower_program_does_not_end_the_runs_that_memory_needs(void **state)
{
    const struct build unsure = { SIX(400), { 100, 160, 95, 150, 105, 140 } };
    AUTO(outcome_free) struct outcome outcome = judge(steady, unsure, &memory_gate);
    assert_false(outcome.stops);
}

static void one_peak_within_the_range_of_several_is_no_regression(void **state)
{
    const struct build uneven = { SIX(200), { 100, 130, 75, 120, 85, 90 } };
    AUTO(outcome_free)
    struct outcome in_memory = judge(uneven, (struct build){ { 200 }, { 125 } }, &memory_gate);
    assert_int_equal(in_memory.verdict, VERDICT_PASS);
    AUTO(outcome_free)
    struct outcome far_above = judge(uneven, (struct build){ { 200 }, { 400 } }, &memory_gate);
    assert_int_equal(far_above.verdict, VERDICT_REGRESSION);
}

/* Puts all frames into one file. */
static struct profile *program_in(const char *path, const char *build_id, int64_t parse_ms)
{
    struct profile *profile = cpu_profile_new();
    uint32_t module = profile_add_module(profile, path, build_id);
    const char *const names[] = { "main", "parse", "read", "sort", "emit" };
    uint32_t frames[2];
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        frames[i > 0] = profile_add_frame(
            profile,
            &(struct frame){ .function = profile_add_string(profile, names[i]), .module = module });
        int64_t ms = i == 1 ? parse_ms : 20000;
        profile_add_sample(
            profile,
            (struct sample){ profile_add_stack(profile, frames, 1 + (i > 0)), 0, SAMPLE_NO_TIME },
            (int64_t[]){ ms, ms * NS_PER_MS });
    }
    return profile;
}

static void a_program_in_a_folder_that_begins_like_lib_is_no_system_library(void **state)
{
    AUTO(profile_freep) struct profile *base = program_in("/libshop/old", "0a", 20000);
    AUTO(profile_freep) struct profile *new = program_in("/libshop/new", "0b", 40000);
    AUTO(outcome_free) struct outcome outcome = judge_profiles(base, new, &cpu_gate);
    assert_contains(buffer_text(&outcome.json), "Its own cost grew. It is called from main.");
}

static struct profile *stretch_of(int64_t seconds)
{
    struct profile *profile = cpu_profile_new();
    profile->duration_ns = seconds * NS_PER_SECOND;
    profile_set_fact(profile, "version", "0");
    add_cpu_samples(profile, "tenant=a", "main;serve", 300 * seconds);
    return profile;
}

static void groups_are_per_second_where_the_other_costs_are(void **state)
{
    AUTO(profile_freep) struct profile *base = stretch_of(60), *new = stretch_of(10);
    const struct gate_settings settings = { .shaping.groups = TEXTS("tenant") };
    AUTO(outcome_free) struct outcome outcome = judge_profiles(base, new, &settings);
    assert_contains(buffer_text(&outcome.table), "300 ms  300 ms  tenant=a\n");
}

static void negative_values_are_left_out_with_a_note(void **state)
{
    AUTO(profile_freep) struct profile *base = profile_of(&steady), *new = profile_of(&steady);
    add_cpu_samples(new, "process=app run=1", "main;release", -50);
    AUTO(outcome_free) struct outcome outcome = judge_profiles(base, new, &cpu_gate);
    assert_contains(buffer_text(&outcome.table), "New: samples with a negative value are left out");
    assert_contains(buffer_text(&outcome.json), "New: samples with a negative value are left out");
    assert_null(strstr(buffer_text(&outcome.table), "Base: samples"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_memory_gate_alone_still_reports_a_slower_program),
        cmocka_unit_test(the_memory_gate_alone_lists_growth_of_both_kinds),
        cmocka_unit_test(a_slower_program_does_not_end_the_runs_that_memory_needs),
        cmocka_unit_test(one_peak_within_the_range_of_several_is_no_regression),
        cmocka_unit_test(a_program_in_a_folder_that_begins_like_lib_is_no_system_library),
        cmocka_unit_test(groups_are_per_second_where_the_other_costs_are),
        cmocka_unit_test(negative_values_are_left_out_with_a_note),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
