/* Sums within a bound on memory. */
#include "unit.h"

#include "base/alloc.h"
#include "profile/tally.h"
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
    AUTO(tally_free) struct tally tally = { 0 };
    for (int i = 0; i < 3; i++) {
        AUTO(profile_freep) struct profile *slice = second(i);
        slice_add(slice, "process=a pid=7", "main;work", 3, 5, 2);
        tally_add_slice(&tally, slice, LIMIT);
    }
    assert_int_equal(tally.profile->duration_ns, 3 * NS_PER_SECOND);
    assert_int_equal(profile_sample_count(tally.profile), 3);
    assert_int_equal(profile_sample(tally.profile, 2)->time_ns, 2 * NS_PER_SECOND + 5);
    assert_int_equal(tally.profile->notices.len, 0);
}

static void gives_up_ids_before_stacks(void **state)
{
    AUTO(tally_free) struct tally tally = { 0 };
    for (int i = 0; i < 5000; i++) {
        AUTO(profile_freep) struct profile *slice = second(i);
        AUTO_FREE char *labels = alloc_printf("process=cc pid=%d tid=%d", i, i);
        slice_add(slice, labels, "main;work", 3, 0, 1);
        tally_add_slice(&tally, slice, LIMIT);
    }
    assert_int_equal(tally.detail, DETAIL_NO_IDS);
    assert_int_equal(tally.folded, 0);
    assert_int_equal(profile_sample_count(tally.profile), 1);
    assert_int_equal(slice_count(tally.profile, "work"), 5000);
    assert_string_equal(
        profile_label(tally.profile, profile_sample(tally.profile, 0)->labels, LABEL_PROCESS),
        "cc");
    assert_int_equal(tally.profile->notices.len, 1);
}

static void folds_the_rarest_stacks_and_keeps_the_total(void **state)
{
    AUTO(tally_free) struct tally tally = { 0 };
    for (int i = 0; i < 200; i++) {
        AUTO(profile_freep) struct profile *slice = second(i);
        slice_add(slice, "process=server", "main;hot", (uint32_t)i, 0, 10);
        for (int j = 0; j < 50; j++) {
            AUTO_FREE char *labels = alloc_printf("process=job%d_%d", i, j / 2);
            AUTO_FREE char *stack = alloc_printf("main;rare%d_%d", i, j);
            slice_add(slice, labels, stack, 1, 0, 1);
        }
        tally_add_slice(&tally, slice, LIMIT);
        assert_in_range(profile_footprint(tally.profile), 0, LIMIT);
    }
    assert_int_equal(slice_count(tally.profile, NULL), 200 * 60);
    assert_int_equal(slice_count(tally.profile, "hot"), 200 * 10);
    assert_in_range(tally.folded, 5000, 200 * 50);
    assert_int_equal(slice_count(tally.profile, FUNCTION_OTHER), tally.folded);
    assert_int_equal(account_kept(&tally.profile->account), 200 * 60);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_everything_within_the_bound),
        cmocka_unit_test(gives_up_ids_before_stacks),
        cmocka_unit_test(folds_the_rarest_stacks_and_keeps_the_total),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
