/* Holds the gate to its stated error rates, on seeded simulations of programs and machines. */
#include <math.h>

#include "analysis/schedule.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "unit.h"

enum {
    MAX_STAGES = 48,
    STORED_RUNS = 5,
};

struct stage {
    char path[40]; /* below main, with ";" between the frames; "_" begins the kernel's */
    double ms;
    double response;        /* to the machine's speed: 1, or more for memory-bound code */
    double excess_variance; /* its own variation between runs */
};

struct program {
    struct stage stages[MAX_STAGES];
    size_t len;
    bool is_fine_grained; /* stages take turns faster than samples, which are then independent */
    int first_weight;     /* of the first stage's samples, if its stack is deep; else 0 */
};

struct machine {
    double jitter; /* from run to run, with heavy tails */
    double swell;  /* slow waves, and the difference between sittings */
    double bursts; /* the chance that a neighbour slows one stage of a run */
    double wave;
};

static const struct machine quiet = { 0.005, 0.01 };
static const struct machine noisy = { 0.03, 0.1, 0.02 };

static unsigned short seed[3];

static double normal(void)
{
    double radius = sqrt(-2 * log(1 - erand48(seed)));
    return radius * cos(2 * M_PI * erand48(seed));
}

/* Student's t with four degrees of freedom, scaled to a variance of 1. */
static double heavy_tailed(void)
{
    double first = 1 - erand48(seed), second = 1 - erand48(seed);
    return normal() / sqrt(-log(first * second));
}

static void add_stage(struct program *program, const char *path, double ms, double excess_variance)
{
    struct stage *stage = &program->stages[program->len++];
    *stage = (struct stage){ .ms = ms,
                             .response = 1 + 8 * excess_variance,
                             .excess_variance = excess_variance };
    snprintf(stage->path, sizeof(stage->path), "%s", path);
}

static struct program program_of(const double *ms, size_t len, bool is_fine_grained)
{
    struct program program = { .is_fine_grained = is_fine_grained };
    for (size_t i = 0; i < len; i++)
        add_stage(&program, (char[]){ (char)('a' + i), 0 }, ms[i], 0.005);
    return program;
}

static struct program uniform(bool is_fine_grained)
{
    return program_of((double[]){ 250, 300, 200, 150, 100 }, 5, is_fine_grained);
}

static struct program dominant(void)
{
    return program_of((double[]){ 850, 80, 70 }, 3, false);
}

static struct program mixed(void)
{
    struct program program = program_of((double[]){ 200, 200, 150 }, 3, false);
    add_stage(&program, "chase", 300, 0.05);
    add_stage(&program, "stream", 150, 0.04);
    return program;
}

/* A caller of thirty small functions, beside four others. */
static struct program leafy(void)
{
    struct program program = program_of((double[]){ 200, 200, 200, 100 }, 4, true);
    for (int i = 0; i < 30; i++) {
        AUTO_FREE char *path = alloc_printf("group;leaf%d", i);
        add_stage(&program, path, 10, 0.005);
    }
    return program;
}

/* Adds `ms` to the stages whose path starts so, in proportion to their cost. */
static struct program changed(struct program program, const char *prefix, double ms)
{
    double before = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (struct stage *stage = program.stages; stage < program.stages + program.len; stage++) {
            if (strncmp(stage->path, prefix, strlen(prefix)) != 0)
                continue;
            if (pass == 0)
                before += stage->ms;
            else
                stage->ms *= 1 + ms / before;
        }
    }
    return program;
}

static struct profile *empty_profile(void)
{
    struct profile *profile = profile_new();
    profile_add_metric(profile, "samples", "count");
    profile->period_ns = NS_PER_MS;
    return profile;
}

static uint32_t stack_of(struct profile *profile, const char *path)
{
    uint32_t frames[8], len = 0;
    struct frame frame = { .function = profile_add_string(profile, "main") };
    frames[len++] = profile_add_frame(profile, &frame);
    for (size_t size; (size = strcspn(path, ";")); path += size + (path[size] != 0)) {
        frame.function = profile_add_bytes(profile, path, size);
        frame.kind = path[0] == '_' ? FRAME_KERNEL : FRAME_NATIVE;
        frames[len++] = profile_add_frame(profile, &frame);
    }
    return profile_add_stack(profile, frames, len);
}

/* Returns the ticks that the stage's samples stand for. */
static int64_t add_thinned(struct profile *profile, double ms, int weight)
{
    int64_t ticks = 0;
    for (double at_ms = 0; (at_ms -= weight * log(1 - erand48(seed))) < ms; ticks += weight)
        sample_counts_keep(&profile->counts, STACK_WHOLE, (uint64_t)weight);
    return ticks;
}

static void add_run(struct profile *profile, const struct program *program, struct machine *machine)
{
    vec_push(&profile->runs, (struct run){ 0 });
    AUTO_FREE char *number = alloc_printf("%zu", profile->runs.len);
    struct label run = { profile_add_string(profile, LABEL_RUN) };
    run.value = profile_add_string(profile, number);
    uint32_t labels = profile_add_label_set(profile, &run, 1);

    machine->wave = 0.95 * machine->wave + sqrt(1 - 0.95 * 0.95) * machine->swell * normal();
    double slowness = machine->wave + machine->jitter * heavy_tailed();
    for (const struct stage *stage = program->stages; stage < program->stages + program->len;
         stage++) {
        double ms =
            stage->ms * exp(stage->response * slowness + stage->excess_variance * heavy_tailed());
        if (erand48(seed) < machine->bursts)
            ms *= 1 + 0.1 * erand48(seed);
        int64_t samples =
            llround(fmax(0, ms + normal() * sqrt(ms * (program->is_fine_grained ? 1 : 0.05))));
        if (program->first_weight && stage == program->stages)
            samples = add_thinned(profile, ms, program->first_weight);
        struct sample sample = { stack_of(profile, stage->path), labels, SAMPLE_NO_TIME };
        profile_add_sample(profile, sample, &samples);
    }
}

static struct diff *judge(struct profile *profiles[SIDE_COUNT], struct diff_options options)
{
    static const struct shaping shaping;
    AUTO(display_freep) struct display *base = display_new(profiles[SIDE_BASE], &shaping);
    AUTO(display_freep) struct display *new = display_new(profiles[SIDE_NEW], &shaping);
    options.threshold = 0.02;
    return diff_new((struct cost_input[]){ { base }, { new } }, &options);
}

typedef struct diff *method(const struct program programs[SIDE_COUNT], struct machine machine,
                            struct profile *profiles[SIDE_COUNT]);

static struct diff *interleaved(const struct program programs[SIDE_COUNT], struct machine machine,
                                struct profile *profiles[SIDE_COUNT])
{
    struct schedule schedule = { SCHEDULE_DEFAULT_LIMIT };
    for (size_t pairs = 0;;) {
        for (size_t goal = schedule_next_look(&schedule, pairs); pairs < goal; pairs++) {
            for (size_t turn = 0; turn < SIDE_COUNT; turn++) {
                enum side side = schedule_side(pairs, turn);
                add_run(profiles[side], &programs[side], &machine);
            }
        }
        bool is_last = pairs == schedule.limit;
        struct diff *diff =
            judge(profiles, (struct diff_options){ .alpha = schedule_alpha(&schedule, is_last),
                                                   .paired = true });
        if (is_last || schedule_stops(diff))
            return diff;
        diff_free(diff);
    }
}

static struct diff *record_apart(const struct program programs[SIDE_COUNT], struct machine machine,
                                 struct profile *profiles[SIDE_COUNT], int new_runs)
{
    for_each_side(side) {
        machine.wave = machine.swell * normal();
        for (int run = 0; run < (side == SIDE_NEW ? new_runs : STORED_RUNS); run++)
            add_run(profiles[side], &programs[side], &machine);
    }
    return judge(profiles, (struct diff_options){ .alpha = DIFF_FALSE_ALARM_RATE });
}

static struct diff *stored(const struct program programs[SIDE_COUNT], struct machine machine,
                           struct profile *profiles[SIDE_COUNT])
{
    return record_apart(programs, machine, profiles, STORED_RUNS);
}

static struct diff *stored_with_one_new_run(const struct program programs[SIDE_COUNT],
                                            struct machine machine,
                                            struct profile *profiles[SIDE_COUNT])
{
    return record_apart(programs, machine, profiles, 1);
}

struct rates {
    double pass, alarm, caught;
    double covered; /* of the caught ones, those whose interval holds a growth of 6% */
};

static struct rates simulate(method *decide, struct program base, struct program new,
                             struct machine machine, const char *culprit, int trials)
{
    struct rates rates = { 0 };
    memcpy(seed, (unsigned short[]){ 2026, 12, 25 }, sizeof(seed));
    for (int trial = 0; trial < trials; trial++) {
        AUTO(profile_freep) struct profile *before = empty_profile();
        AUTO(profile_freep) struct profile *after = empty_profile();
        machine.wave = machine.swell * normal();
        AUTO(diff_freep)
        struct diff *diff =
            decide((struct program[]){ base, new }, machine, (struct profile *[]){ before, after });
        rates.pass += diff->verdict == VERDICT_PASS;
        rates.alarm += diff->verdict == VERDICT_REGRESSION;
        const struct finding *worst = diff->regressions.items;
        if (!worst ||
            strcmp(function_name(&diff->table.functions.items[worst->function]), culprit) != 0)
            continue;
        rates.caught++;
        rates.covered += fabs(worst->estimate.growth - 0.06 * diff->table.total[SIDE_BASE]) <=
                         estimate_margin(&worst->estimate);
    }
    rates = (struct rates){ rates.pass / trials, rates.alarm / trials, rates.caught / trials,
                            rates.covered / fmax(1, rates.caught) };
    if (getenv("SHOW_RATES"))
        print_message("pass %.3f alarm %.3f caught %.3f covered %.3f\n", rates.pass, rates.alarm,
                      rates.caught, rates.covered);
    return rates;
}

#define assert_at_least(rate, least) assert_in_range(lround(1000 * (rate)), 1000 * (least), 1000)
#define assert_at_most(rate, most) assert_in_range(lround(1000 * (rate)), 0, 1000 * (most))

static void compare_passes_the_same_program_and_a_faster_one(void **state)
{
    const struct program programs[] = { uniform(false), uniform(true), mixed(), dominant(),
                                        leafy() };
    for (size_t i = 0; i < ARRAY_LEN(programs); i++) {
        for (int saved_ms = 0; saved_ms <= 60; saved_ms += 60) {
            struct rates rates = simulate(interleaved, programs[i],
                                          changed(programs[i], "b", -saved_ms), noisy, "", 200);
            assert_at_most(rates.alarm, 0.01);
            assert_at_least(rates.pass, 0.95);
        }
    }
}

static void heavy_samples_raise_no_false_alarms(void **state)
{
    struct program program = uniform(true);
    program.first_weight = 64;
    assert_at_most(simulate(interleaved, program, program, quiet, "", 100).alarm, 0.01);
    assert_at_most(simulate(stored, program, program, quiet, "", 300).alarm, 0.01);
    assert_at_least(
        simulate(interleaved, program, changed(program, "a", 500), quiet, "a", 50).caught, 0.9);
}

static void compare_names_the_function_that_got_slower(void **state)
{
    const struct {
        struct program program;
        const char *culprit;
    } cases[] = {
        { uniform(false), "a" },
        { uniform(true), "b" },
        { mixed(), "a" },
        { mixed(), "chase" },
        { dominant(), "a" },
        { leafy(), "group" },
        { program_of((double[]){ 1000 }, 1, false), "a" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct program slower = changed(cases[i].program, cases[i].culprit, 60);
        struct rates rates =
            simulate(interleaved, cases[i].program, slower, noisy, cases[i].culprit, 200);
        assert_at_least(rates.caught, 0.95);
        assert_at_least(rates.covered, 0.85); /* stopping on a clear result costs some of the 95% */
    }
}

static void compare_fails_an_even_slowdown(void **state)
{
    struct program base = uniform(false);
    assert_at_least(simulate(interleaved, base, changed(base, "", 60), noisy, "", 200).alarm, 0.95);
}

/* The others are the measure of the machine, so their change could pass for the rest's. */
static void a_speedup_of_all_the_controls_is_no_regression(void **state)
{
    struct program pair = program_of((double[]){ 800, 200 }, 2, false);
    for (int saved_ms = 10; saved_ms <= 90; saved_ms *= 3) {
        struct program faster = changed(pair, "b", -saved_ms);
        assert_at_most(simulate(interleaved, pair, faster, noisy, "", 200).alarm, 0.01);
        assert_at_most(simulate(stored, pair, faster, quiet, "", 200).alarm, 0.01);
    }
}

static void growth_below_the_threshold_passes(void **state)
{
    struct program base = uniform(true), new = changed(base, "d", 10);
    assert_at_least(simulate(interleaved, base, new, noisy, "", 200).pass, 0.95);
}

static void a_renamed_or_replaced_function_of_equal_cost_raises_no_alarm(void **state)
{
    struct program base = uniform(true);
    add_stage(&base, "parse", 300, 0.005);
    const char *const heirs[] = { "parse_row", "compress" };
    for (size_t i = 0; i < ARRAY_LEN(heirs); i++) {
        struct program new = uniform(true);
        add_stage(&new, heirs[i], 300, 0.005);
        assert_at_most(simulate(interleaved, base, new, noisy, "", 200).alarm, 0.01);
        assert_at_most(simulate(stored, base, new, noisy, "", 500).alarm, 0.01);
    }
}

/* The call into the library is the same on both sides, so only the callers above it differ. */
static struct program collecting(double under_a_ms, double under_b_ms)
{
    struct program program = uniform(true);
    add_stage(&program, "a;new;_allocate", 20, 0.005);
    add_stage(&program, "b;new;_allocate", 20, 0.005);
    add_stage(&program, "a;new;_allocate;_collect", under_a_ms, 0.005);
    add_stage(&program, "b;new;_allocate;_collect", under_b_ms, 0.005);
    return program;
}

static void work_of_a_library_counts_only_if_it_grew_in_all(void **state)
{
    struct program base = collecting(70, 5);
    assert_at_most(simulate(interleaved, base, collecting(5, 70), noisy, "", 200).alarm, 0.01);
    assert_at_least(simulate(interleaved, base, collecting(70, 70), noisy, "", 200).alarm, 0.95);
    assert_at_least(simulate(interleaved, base, collecting(5, 135), noisy, "", 200).alarm, 0.95);
}

static void diff_raises_few_false_alarms(void **state)
{
    const struct program programs[] = { uniform(false), uniform(true), mixed(), dominant(),
                                        leafy() };
    for (size_t i = 0; i < ARRAY_LEN(programs); i++) {
        for (int saved_ms = 0; saved_ms <= 60; saved_ms += 60) {
            struct program new = changed(programs[i], "b", -saved_ms);
            assert_at_most(simulate(stored, programs[i], new, noisy, "", 500).alarm, 0.01);
        }
    }
}

static void one_new_run_is_taken_to_vary_as_the_base_does(void **state)
{
    struct program base = uniform(false);
    add_stage(&base, "collect", 400, 0.25);
    assert_at_most(simulate(stored_with_one_new_run, base, base, quiet, "", 1000).alarm, 0.01);
    assert_at_least(
        simulate(stored_with_one_new_run, base, changed(base, "a", 120), quiet, "a", 200).caught,
        0.9);
}

static void diff_names_the_compute_bound_function_that_got_slower(void **state)
{
    struct program base = uniform(false);
    struct rates rates = simulate(stored, base, changed(base, "a", 60), noisy, "a", 500);
    assert_at_least(rates.caught, 0.95);
    assert_at_least(rates.covered, 0.93);
}

static void diff_never_passes_a_slower_dominant_function_on_a_quiet_machine(void **state)
{
    struct program base = dominant();
    assert_at_most(simulate(stored, base, changed(base, "a", 60), quiet, "a", 500).pass, 0.05);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compare_passes_the_same_program_and_a_faster_one),
        cmocka_unit_test(heavy_samples_raise_no_false_alarms),
        cmocka_unit_test(compare_names_the_function_that_got_slower),
        cmocka_unit_test(compare_fails_an_even_slowdown),
        cmocka_unit_test(a_speedup_of_all_the_controls_is_no_regression),
        cmocka_unit_test(growth_below_the_threshold_passes),
        cmocka_unit_test(a_renamed_or_replaced_function_of_equal_cost_raises_no_alarm),
        cmocka_unit_test(work_of_a_library_counts_only_if_it_grew_in_all),
        cmocka_unit_test(diff_raises_few_false_alarms),
        cmocka_unit_test(one_new_run_is_taken_to_vary_as_the_base_does),
        cmocka_unit_test(diff_names_the_compute_bound_function_that_got_slower),
        cmocka_unit_test(diff_never_passes_a_slower_dominant_function_on_a_quiet_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
