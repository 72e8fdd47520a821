/* Checks what counts as waiting on timelines whose every span is known, and the verdicts on it. */
#include "analysis/waiting.h"

#include <math.h>

#include "analysis/growth_site.h"
#include "analysis/run_checks.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "profiles.h"
#include "unit.h"

#define SLEEPS "hrtimer_nanosleep_[k]"
#define LOCKS "pthread_mutex_lock;futex_wait_[k]"
#define IDLES "pthread_cond_wait;futex_wait_[k]"

/* A thread's state and stack from one millisecond to another. */
struct episode {
    int tid;
    const char *state, *stack;
    int64_t from_ms, to_ms;
};

static struct profile *measure_run(const struct episode *stretches, int64_t length_ms)
{
    AUTO(profile_freep) struct profile *run = profile_new();
    profile_add_metric(run, METRIC_WALL, "nanoseconds");
    for (const struct episode *each = stretches; each->tid; each++) {
        AUTO_FREE char *labels = alloc_printf("tid=%d state=%s", each->tid, each->state);
        add_sample_at(run, labels, each->stack, each->from_ms * NS_PER_MS,
                      (int64_t[]){ (each->to_ms - each->from_ms) * NS_PER_MS });
    }
    vec_push(&run->runs, { .wall_ns = length_ms * NS_PER_MS });
    return waiting_measure(run, (struct waiting_options){ 0 });
}

/* `expected` lists each outermost function that waits, with its milliseconds. */
static void check_waiting(int64_t length_ms, const char *expected, const struct episode *stretches)
{
    AUTO(profile_freep) struct profile *run = measure_run(stretches, length_ms);
    AUTO(buffer_free) struct buffer found = { 0 };
    for (uint32_t id = 0; id < profile_sample_count(run); id++) {
        int64_t ns = profile_values(run, id)[profile_find_metric(run, METRIC_WAITING)];
        uint32_t root = profile_stack(run, profile_sample(run, id)->stack).frames[0];
        if (ns)
            buffer_printf(&found, "%s%s %.0f", found.len ? " " : "",
                          profile_string(run, profile_frame(run, root)->function),
                          (double)ns / NS_PER_MS);
    }
    assert_string_equal(buffer_text(&found), expected);
}

#define assert_waiting(length_ms, expected, ...) \
    check_waiting(length_ms, expected, (const struct episode[]){ __VA_ARGS__, { 0 } })

static void waiting_for_a_cpu_is_no_waiting(void **state)
{
    assert_waiting(300, "nap 97", { 1, "running", "work", 0, 103 },
                   { 1, "sleeping", "nap;" SLEEPS, 103, 200 }, { 1, "runnable", "work", 200, 300 });
}

static void an_idle_thread_that_waits_for_a_cpu_neither_hides_a_wait_nor_makes_one(void **state)
{
    assert_waiting(300, "nap 200", { 1, "sleeping", "nap;" SLEEPS, 0, 200 },
                   { 1, "runnable", "nap", 200, 300 }, { 2, "runnable", "cat", 0, 80 },
                   { 2, "sleeping", "cat;pipe_read_[k]", 80, 300 });
}

static void a_stall_counts_once_and_goes_to_its_cause(void **state)
{
    assert_waiting(300, "nap 300", { 1, "sleeping", "shell;kernel_wait4_[k]", 0, 300 },
                   { 2, "sleeping", "cat;pipe_read_[k]", 0, 300 },
                   { 3, "sleeping", "nap;" SLEEPS, 0, 300 });
    /* Nearly all of the monitor's sleep lies in the stall too. */
    assert_waiting(400, "nap 385", { 1, "sleeping", "monitor;" SLEEPS, 0, 200 },
                   { 1, "running", "monitor", 200, 205 },
                   { 1, "sleeping", "monitor;" SLEEPS, 205, 400 }, { 2, "running", "work", 0, 10 },
                   { 2, "sleeping", "nap;" SLEEPS, 10, 400 });
    /* A timed wait on a condition is how some runtimes sleep. */
    assert_waiting(1000, "nap 100", { 1, "sleeping", "monitor;" SLEEPS, 0, 1000 },
                   { 2, "sleeping", "pool;" IDLES, 0, 1000 }, { 3, "running", "work", 0, 900 },
                   { 3, "sleeping", "nap;" IDLES, 900, 1000 });
}

static void threads_that_idle_while_another_works_do_not_count(void **state)
{
    assert_waiting(500, "", { 1, "sleeping", "monitor;" SLEEPS, 0, 500 },
                   { 2, "running", "work", 0, 250 }, { 2, "sleeping", "pool;" IDLES, 250, 500 },
                   { 3, "running", "work", 0, 500 });
}

static void a_lock_that_takes_away_parallelism_counts_by_the_time_lost(void **state)
{
    assert_waiting(400, "second 100", { 1, "running", "first", 0, 200 },
                   { 2, "sleeping", "second;" LOCKS, 0, 200 },
                   { 2, "running", "second", 200, 400 });
}

static void a_daemon_that_outlives_the_command_does_not_count(void **state)
{
    assert_waiting(100, "", { 1, "running", "work", 0, 100 },
                   { 2, "sleeping", "daemon;" SLEEPS, 0, 300 });
}

/* What a kernel without wall mode tells of ten runs: CPU samples, and each run's totals. */
static struct profile *runs_without_wall_mode(int64_t cpu_ms, int64_t wall_ms, int64_t jitter_ms)
{
    struct profile *profile = cpu_profile_new();
    for (int run = 1; run <= 10; run++) {
        AUTO_FREE char *labels = alloc_printf("process=app run=%d", run);
        add_cpu_samples(profile, labels, "main;work", cpu_ms);
        vec_push(&profile->runs,
                 { cpu_ms * NS_PER_MS, (wall_ms + run % 3 * jitter_ms) * NS_PER_MS });
    }
    return profile;
}

/* The metric of the first regression, or "". */
static const char *judge(int64_t cpu_ms, int64_t wall_ms, int64_t new_cpu_ms, int64_t new_wall_ms)
{
    AUTO(profile_freep) struct profile *base = runs_without_wall_mode(cpu_ms, wall_ms, 1);
    AUTO(profile_freep) struct profile *new = runs_without_wall_mode(new_cpu_ms, new_wall_ms, 4);
    struct shaping shaping = { 0 };
    AUTO(display_freep) struct display *before = display_new(base, &shaping);
    AUTO(display_freep) struct display *after = display_new(new, &shaping);
    struct cost_input inputs[] = { { before }, { after } };
    AUTO(run_checks_free) struct run_checks checks = { 0 };
    AUTO(diff_freep)
    struct diff *diff = diff_new(
        inputs, &(struct diff_options){ DIFF_DEFAULT_THRESHOLD, DIFF_FALSE_ALARM_RATE, true });
    run_checks_judge_time(&checks, diff, &(struct time_check_options){ inputs, true });
    return diff->regressions.len ? diff->regressions.items[0].basis->metric : "";
}

static void without_wall_mode_the_whole_run_is_still_judged(void **state)
{
    assert_string_equal(judge(1000, 1000, 1000, 1000), "");
    assert_string_equal(judge(1000, 1000, 1000, 1100), "waiting");
    assert_string_equal(judge(1000, 1000, 700, 1000), "");
    /* Four threads at once, then two. */
    assert_string_equal(judge(4000, 1000, 4000, 2000), "wall");
}

/* Ten runs in which `nap` waits alike, and `poll` does so or has all of its waiting in two runs. */
static struct profile *runs_that_wait(int64_t nap_ms, int64_t poll_ms, bool polls_evenly)
{
    struct profile *profile = profile_new();
    profile_add_metric(profile, METRIC_WAITING, "nanoseconds");
    for (int run = 1; run <= 10; run++) {
        AUTO_FREE char *labels = alloc_printf("process=app run=%d", run);
        int64_t polled_ms = 1 + (polls_evenly ? poll_ms : run <= 2 ? 5 * poll_ms : 0);
        add_sample_at(profile, labels, "main;nap", SAMPLE_NO_TIME,
                      (int64_t[]){ nap_ms * NS_PER_MS });
        add_sample_at(profile, labels, "main;poll", SAMPLE_NO_TIME,
                      (int64_t[]){ polled_ms * NS_PER_MS });
        vec_push(&profile->runs, { .wall_ns = (nap_ms + polled_ms) * NS_PER_MS });
    }
    return profile;
}

static size_t count_sites(bool polls_evenly)
{
    AUTO(profile_freep) struct profile *base = runs_that_wait(100, 0, true);
    AUTO(profile_freep) struct profile *new = runs_that_wait(190, 40, polls_evenly);
    struct shaping shaping = { 0 };
    AUTO(display_freep) struct display *before = display_new(base, &shaping);
    AUTO(display_freep) struct display *after = display_new(new, &shaping);
    struct cost_input inputs[] = { { before }, { after } };
    AUTO(cost_table_free) struct cost_table table = { 0 };
    diff_build_table(&table, inputs);
    struct basis basis = { METRIC_WAITING, .paired = true, .inputs = inputs, .table = &table };
    AUTO(findings_free) vec_finding findings = { 0 };
    growth_site_find(&basis, &(struct estimate){ .growth = 130 * NS_PER_MS }, CAUSE_WAITS,
                     &findings);
    return findings.len;
}

static void a_second_wait_is_named_only_if_it_clearly_grew(void **state)
{
    assert_int_equal(count_sites(true), 2);
    assert_int_equal(count_sites(false), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waiting_for_a_cpu_is_no_waiting),
        cmocka_unit_test(an_idle_thread_that_waits_for_a_cpu_neither_hides_a_wait_nor_makes_one),
        cmocka_unit_test(a_stall_counts_once_and_goes_to_its_cause),
        cmocka_unit_test(threads_that_idle_while_another_works_do_not_count),
        cmocka_unit_test(a_lock_that_takes_away_parallelism_counts_by_the_time_lost),
        cmocka_unit_test(a_daemon_that_outlives_the_command_does_not_count),
        cmocka_unit_test(without_wall_mode_the_whole_run_is_still_judged),
        cmocka_unit_test(a_second_wait_is_named_only_if_it_clearly_grew),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
