/* Adding profiles of different rates, metrics and times. */
#include "profile/merge.h"

#include "base/clock.h"
#include "profiles.h"
#include "unit.h"

static void merge(struct profile *sum, const struct profile *more)
{
    struct error err;
    if (profile_merge(sum, more, &err) < 0)
        fail_msg("%s", err.message);
}

static void rates_are_reconciled_in_either_order(void **state)
{
    AUTO(profile_freep) struct profile *fast = cpu_profile_new();
    AUTO(profile_freep) struct profile *slow = cpu_profile_new();
    slow->period_ns = 5 * NS_PER_MS / 2;
    add_cpu_samples(fast, "", "a", 5);
    add_cpu_samples(slow, "", "b", 1);
    add_cpu_samples(slow, "", "c", 1);
    for (int i = 0; i < 2; i++) {
        AUTO(profile_freep) struct profile *sum = profile_new();
        merge(sum, i ? fast : slow);
        merge(sum, i ? slow : fast);
        assert_int_equal(sum->period_ns, NS_PER_MS);
        assert_int_equal(sum->notices.len, 1);
        assert_rendered(sum, "folded", NULL, "a 5\nb 3\nc 2\n");
        assert_rendered(sum, "folded", &(struct shaping){ .metric = "cpu" },
                        "a 5000\nb 2500\nc 2500\n");
    }
}

static void folded_text_joins_a_recording(void **state)
{
    AUTO(profile_freep) struct profile *sum = cpu_profile_new();
    add_cpu_samples(sum, "process=app", "main", 2);
    AUTO(profile_freep) struct profile *folded = reread(sum, "folded");
    folded->metrics.items[0].decimals = 1;
    merge(sum, folded);
    assert_rendered(sum, "folded", NULL, "app;main 2.2\n");
    AUTO_FREE char *tree = rendered(sum, "tree", NULL);
    assert_contains(tree, "Note: the metric 'cpu' is left out");
    assert_null(strstr(strstr(tree, "app") + 1, "app"));
}

static void different_things_are_refused(void **state)
{
    AUTO(profile_freep) struct profile *sum = cpu_profile_new();
    AUTO(profile_freep) struct profile *wall = profile_new();
    add_cpu_samples(sum, "", "a", 1);
    profile_add_metric(wall, "samples", "count");
    profile_add_metric(wall, "wall", "nanoseconds");
    AUTO_FREE char *before = dumped(sum);
    struct error err;
    assert_int_equal(profile_merge(sum, wall, &err), -1);
    assert_contains(err.message, "(samples, wall) from the profiles before it (samples, cpu)");
    AUTO_FREE char *after = dumped(sum);
    assert_string_equal(before, after);
}

static struct profile *run_at(int64_t start_seconds, const char *stack)
{
    struct profile *profile = cpu_profile_new();
    profile->start_unix_ns = start_seconds * NS_PER_SECOND;
    profile->duration_ns = NS_PER_SECOND;
    profile->counts.lost = 2;
    profile_set_fact(profile, "host", stack);
    profile_set_fact(profile, "kernel", "6.1");
    vec_push(&profile->runs, { start_seconds });
    add_sample_at(profile, "run=1", stack, NS_PER_MS, (int64_t[]){ 1, NS_PER_MS });
    return profile;
}

static void runs_times_and_facts_are_joined(void **state)
{
    AUTO(profile_freep) struct profile *sum = run_at(105, "late");
    AUTO(profile_freep) struct profile *earlier = run_at(100, "early");
    merge(sum, earlier);
    assert_int_equal(sum->start_unix_ns, 100 * NS_PER_SECOND);
    assert_int_equal(sum->duration_ns, 6 * NS_PER_SECOND);
    assert_int_equal(sum->counts.lost, 4);
    assert_int_equal(sum->runs.items[1].cpu_ns, 100);
    assert_string_equal(profile_fact(sum, "host"), "late, early");
    assert_string_equal(profile_fact(sum, "kernel"), "6.1");
    assert_rendered(sum, "folded", &(struct shaping){ .from = "5s" }, "late 1\n");
    assert_rendered(sum, "folded", (&(struct shaping){ .wheres = TEXTS("run=2") }), "early 1\n");

    AUTO(profile_freep) struct profile *timeless = cpu_profile_new();
    merge(sum, timeless);
    assert_false(sum->has_timeline);
    assert_int_equal(profile_sample(sum, 0)->time_ns, SAMPLE_NO_TIME);
}

static struct profile *on_host(const char *host)
{
    AUTO(profile_freep) struct profile *profile = cpu_profile_new();
    profile_set_fact(profile, "host", host);
    add_cpu_samples(profile, "", "a", 1);
    return reread(profile, "pprof");
}

static void a_stored_sum_still_knows_its_facts(void **state)
{
    AUTO(profile_freep) struct profile *sum = on_host("x, y");
    const char *const hosts[] = { "y", "f(1, 2)", "f(1, 3)", "f(1, 2)" };
    for (size_t i = 0; i < ARRAY_LEN(hosts); i++) {
        AUTO(profile_freep) struct profile *more = on_host(hosts[i]);
        merge(sum, more);
    }
    assert_string_equal(profile_fact(sum, "host"), "x, y, f(1, 2), f(1, 3)");

    AUTO(profile_freep) struct profile *both = on_host("x, y");
    AUTO(profile_freep) struct profile *many = on_host("x, y, ...");
    struct shaping either = { .wheres = TEXTS("host=x", "host=y") };
    assert_rendered(both, "folded", &either, "a 1\n");
    assert_rendered(both, "folded", &(struct shaping){ .wheres = TEXTS("host=x") }, "");
    assert_rendered(many, "folded", &either, "");
    merge(many, sum);
    assert_string_equal(profile_fact(many, "host"), "x, y, ...");
}

static void a_fact_is_not_lent_to_a_part_without_it(void **state)
{
    AUTO(profile_freep) struct profile *plain = cpu_profile_new();
    AUTO(profile_freep) struct profile *known = cpu_profile_new();
    AUTO(profile_freep) struct profile *empty = cpu_profile_new();
    add_cpu_samples(plain, "", "a", 1);
    add_cpu_samples(known, "env=canary", "b", 1);
    profile_set_fact(known, "env", "canary");
    profile_set_fact(known, "host", "x");
    profile_set_fact(known, FACT_FAILED_STATUS, "1");
    merge(known, empty);
    assert_string_equal(profile_fact(known, "host"), "x");
    for (int i = 0; i < 2; i++) {
        AUTO(profile_freep) struct profile *sum = profile_new();
        merge(sum, i ? plain : known);
        merge(sum, i ? known : plain);
        merge(sum, plain);
        AUTO(profile_freep) struct profile *stored = reread(sum, "pprof");
        assert_string_equal(profile_fact(stored, "host"), "x, unknown");
        assert_string_equal(profile_fact(stored, FACT_FAILED_STATUS), "1");
        assert_rendered(stored, "folded", &(struct shaping){ .wheres = TEXTS("host=x") }, "");
        assert_rendered(stored, "folded", &(struct shaping){ .wheres = TEXTS("env=canary") },
                        "b 1\n");
    }
}

/* Ten seconds in which `stack` allocated 5 bytes, and after which it held 3. */
static struct profile *heap_at(int64_t start_ms, const char *stack)
{
    struct profile *profile = profile_new();
    profile_add_metric(profile, "allocated", "bytes");
    profile->default_metric = profile_add_metric(profile, "held", "bytes");
    profile->metrics.items[1].traits.over_time = OVER_TIME_LAST_STANDS;
    profile->start_unix_ns = start_ms * NS_PER_MS;
    profile->duration_ns = 10 * NS_PER_SECOND;
    add_sample_at(profile, "", stack, 0, (int64_t[]){ 5, 3 });
    return profile;
}

static void the_last_level_stands(void **state)
{
    static const struct {
        int64_t start_ms;
        const char *stack, *held;
    } steps[] = {
        { 110000, "next", "next 3\n" },
        { 90000, "earlier", "next 3\n" },
        { 110200, "beside", "beside 3\nnext 3\n" },
        { 120100, "overlapping", "overlapping 3\n" },
    };
    AUTO(profile_freep) struct profile *sum = heap_at(100000, "first");
    for (size_t i = 0; i < ARRAY_LEN(steps); i++) {
        AUTO(profile_freep) struct profile *more = heap_at(steps[i].start_ms, steps[i].stack);
        merge(sum, more);
        assert_rendered(sum, "folded", &(struct shaping){ 0 }, steps[i].held);
    }
    assert_rendered(sum, "folded", &(struct shaping){ .metric = "allocated" },
                    "beside 5\nearlier 5\nfirst 5\nnext 5\noverlapping 5\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rates_are_reconciled_in_either_order),
        cmocka_unit_test(folded_text_joins_a_recording),
        cmocka_unit_test(different_things_are_refused),
        cmocka_unit_test(runs_times_and_facts_are_joined),
        cmocka_unit_test(a_stored_sum_still_knows_its_facts),
        cmocka_unit_test(a_fact_is_not_lent_to_a_part_without_it),
        cmocka_unit_test(the_last_level_stands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
