/* Sums within a bound on memory. */
#include "unit.h"

#include "base/alloc.h"
#include "profile/bounded_sum.h"
#include "profiles.h"
#include "slices.h"

enum {
    LIMIT = 128 << 10
};

static struct profile *second(int number)
{
    return slice_new((1000 + number) * NS_PER_SECOND, NS_PER_SECOND);
}

static void keeps_everything_within_the_bound(void **state)
{
    AUTO(bounded_sum_free) struct bounded_sum sum = { 0 };
    for (int i = 0; i < 3; i++) {
        AUTO(profile_freep) struct profile *slice = second(i);
        slice_add(slice, "process=a pid=7", "main;work", 3, 5, 2);
        bounded_sum_add_slice(&sum, slice, LIMIT);
    }
    assert_int_equal(sum.profile->duration_ns, 3 * NS_PER_SECOND);
    assert_int_equal(profile_sample_count(sum.profile), 3);
    assert_int_equal(profile_sample(sum.profile, 2)->time_ns, 2 * NS_PER_SECOND + 5);
    assert_int_equal(sum.profile->notices.len, 0);
}

static void rounds_times_before_it_gives_them_up(void **state)
{
    AUTO(bounded_sum_free) struct bounded_sum sum = { 0 };
    for (int i = 0; i < 420; i++) {
        AUTO(profile_freep) struct profile *slice = second(i);
        for (int64_t time_ns = 0; time_ns < NS_PER_SECOND; time_ns += SLICE_PERIOD_NS)
            slice_add(slice, "process=a pid=7", i / 20 == 5 ? "main;stall" : "main;work", 3,
                      time_ns, 1);
        bounded_sum_add_slice(&sum, slice, LIMIT);
    }
    assert_true(sum.profile->has_timeline);
    assert_string_equal(profile_fact(sum.profile, FACT_TIME_STEP), "1000");
    assert_int_equal(slice_count(sum.profile, NULL), 42000);
    assert_rendered(sum.profile, "folded", (&(struct shaping){ .from = "100s", .to = "120s" }),
                    "a;main;stall 2000\n");
}

static void gives_up_ids_before_stacks(void **state)
{
    AUTO(bounded_sum_free) struct bounded_sum sum = { 0 };
    for (int i = 0; i < 5000; i++) {
        AUTO(profile_freep) struct profile *slice = second(i);
        AUTO_FREE char *labels = alloc_printf("process=cc pid=%d tid=%d", i, i);
        slice_add(slice, labels, "main;work", 3, 0, 1);
        bounded_sum_add_slice(&sum, slice, LIMIT);
    }
    assert_int_equal(sum.detail, DETAIL_NO_IDS);
    assert_int_equal(sum.folded, 0);
    assert_int_equal(profile_sample_count(sum.profile), 1);
    assert_int_equal(slice_count(sum.profile, "work"), 5000);
    assert_string_equal(
        profile_label(sum.profile, profile_sample(sum.profile, 0)->labels, LABEL_PROCESS), "cc");
    assert_int_equal(sum.profile->notices.len, 1);
}

static void folds_the_rarest_stacks_and_keeps_the_total(void **state)
{
    AUTO(bounded_sum_free) struct bounded_sum sum = { 0 };
    for (int i = 0; i < 200; i++) {
        AUTO(profile_freep) struct profile *slice = second(i);
        slice_add(slice, "process=server", "main;hot", (uint32_t)i, 0, 10);
        for (int j = 0; j < 50; j++) {
            AUTO_FREE char *labels = alloc_printf("process=job%d_%d", i, j / 2);
            AUTO_FREE char *stack = alloc_printf("main;rare%d_%d", i, j);
            slice_add(slice, labels, stack, 1, 0, 1);
        }
        bounded_sum_add_slice(&sum, slice, LIMIT);
        assert_in_range(profile_footprint(sum.profile), 0, LIMIT);
    }
    assert_int_equal(slice_count(sum.profile, NULL), 200 * 60);
    assert_int_equal(slice_count(sum.profile, "hot"), 200 * 10);
    assert_in_range(sum.folded, 5000, 200 * 50);
    assert_int_equal(slice_count(sum.profile, FUNCTION_OTHER), sum.folded);
    assert_int_equal(sample_counts_kept(&sum.profile->counts), 200 * 60);
}

static void a_step_of_the_clock_does_not_stretch_the_sum(void **state)
{
    AUTO(bounded_sum_free) struct bounded_sum sum = { 0 };
    for (int i = 0; i < 3; i++) {
        AUTO(profile_freep) struct profile *slice = second(i == 1 ? 1000000 : -i);
        bounded_sum_add_slice(&sum, slice, LIMIT);
    }
    assert_int_equal(sum.profile->start_unix_ns, 1000 * NS_PER_SECOND);
    assert_int_equal(sum.profile->duration_ns, 3 * NS_PER_SECOND);
}

static void notices_do_not_pile_up(void **state)
{
    AUTO(bounded_sum_free) struct bounded_sum sum = { 0 };
    for (int i = 1; i <= 30; i++) {
        AUTO(profile_freep) struct profile *slice = second(i);
        AUTO_FREE char *text = alloc_printf("%d.5%% were lost", i);
        profile_add_notice(slice, text);
        profile_add_notice(slice, "a CPU came online");
        bounded_sum_add_slice(&sum, slice, LIMIT);
    }
    assert_int_equal(sum.profile->notices.len, 2);
    assert_string_equal(profile_string(sum.profile, sum.profile->notices.items[0].text),
                        "for a part of the time, 1.5% were lost");
}

static void a_stack_stays_if_any_metric_needs_it(void **state)
{
    AUTO(profile_freep) struct profile *slice = cpu_profile_new();
    profile_add_metric(slice, "sent", "bytes");
    for (int i = 0; i < 5000; i++) {
        AUTO_FREE char *stack = alloc_printf("main;busy%d", i);
        add_sample_at(slice, "", stack, SAMPLE_NO_TIME, (int64_t[]){ 2, 2 * NS_PER_MS, 0 });
    }
    add_sample_at(slice, "", "main;upload", SAMPLE_NO_TIME, (int64_t[]){ 0, 0, 9 });
    AUTO(bounded_sum_free) struct bounded_sum sum = { 0 };
    bounded_sum_add_slice(&sum, slice, LIMIT);
    assert_true(sum.folded > 0);
    assert_rendered(sum.profile, "folded", &(struct shaping){ .metric = "sent" },
                    "main;upload 9\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_everything_within_the_bound),
        cmocka_unit_test(rounds_times_before_it_gives_them_up),
        cmocka_unit_test(gives_up_ids_before_stacks),
        cmocka_unit_test(folds_the_rarest_stacks_and_keeps_the_total),
        cmocka_unit_test(a_step_of_the_clock_does_not_stretch_the_sum),
        cmocka_unit_test(notices_do_not_pile_up),
        cmocka_unit_test(a_stack_stays_if_any_metric_needs_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
