/* Sums within a bound on memory. */
#include "unit.h"

#include "base/alloc.h"
#include "profile/digest.h"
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
    AUTO(digest_free) struct digest digest = { 0 };
    for (int i = 0; i < 3; i++) {
        AUTO(profile_freep) struct profile *slice = second(i);
        slice_add(slice, "process=a pid=7", "main;work", 3, 5, 2);
        digest_add_slice(&digest, slice, LIMIT);
    }
    assert_int_equal(digest.profile->duration_ns, 3 * NS_PER_SECOND);
    assert_int_equal(profile_sample_count(digest.profile), 3);
    assert_int_equal(profile_sample(digest.profile, 2)->time_ns, 2 * NS_PER_SECOND + 5);
    assert_int_equal(digest.profile->notices.len, 0);
}

static void gives_up_ids_before_stacks(void **state)
{
    AUTO(digest_free) struct digest digest = { 0 };
    for (int i = 0; i < 5000; i++) {
        AUTO(profile_freep) struct profile *slice = second(i);
        AUTO_FREE char *labels = alloc_printf("process=cc pid=%d tid=%d", i, i);
        slice_add(slice, labels, "main;work", 3, 0, 1);
        digest_add_slice(&digest, slice, LIMIT);
    }
    assert_int_equal(digest.detail, DETAIL_NO_IDS);
    assert_int_equal(digest.folded, 0);
    assert_int_equal(profile_sample_count(digest.profile), 1);
    assert_int_equal(slice_count(digest.profile, "work"), 5000);
    assert_string_equal(
        profile_label(digest.profile, profile_sample(digest.profile, 0)->labels, LABEL_PROCESS),
        "cc");
    assert_int_equal(digest.profile->notices.len, 1);
}

static void folds_the_rarest_stacks_and_keeps_the_total(void **state)
{
    AUTO(digest_free) struct digest digest = { 0 };
    for (int i = 0; i < 200; i++) {
        AUTO(profile_freep) struct profile *slice = second(i);
        slice_add(slice, "process=server", "main;hot", (uint32_t)i, 0, 10);
        for (int j = 0; j < 50; j++) {
            AUTO_FREE char *labels = alloc_printf("process=job%d_%d", i, j / 2);
            AUTO_FREE char *stack = alloc_printf("main;rare%d_%d", i, j);
            slice_add(slice, labels, stack, 1, 0, 1);
        }
        digest_add_slice(&digest, slice, LIMIT);
        assert_in_range(profile_footprint(digest.profile), 0, LIMIT);
    }
    assert_int_equal(slice_count(digest.profile, NULL), 200 * 60);
    assert_int_equal(slice_count(digest.profile, "hot"), 200 * 10);
    assert_in_range(digest.folded, 5000, 200 * 50);
    assert_int_equal(slice_count(digest.profile, FUNCTION_OTHER), digest.folded);
    assert_int_equal(account_kept(&digest.profile->account), 200 * 60);
}

static void a_step_of_the_clock_does_not_stretch_the_sum(void **state)
{
    AUTO(digest_free) struct digest digest = { 0 };
    for (int i = 0; i < 3; i++) {
        AUTO(profile_freep) struct profile *slice = second(i == 1 ? 1000000 : -i);
        digest_add_slice(&digest, slice, LIMIT);
    }
    assert_int_equal(digest.profile->start_unix_ns, 1000 * NS_PER_SECOND);
    assert_int_equal(digest.profile->duration_ns, 3 * NS_PER_SECOND);
}

static void notices_do_not_pile_up(void **state)
{
    AUTO(digest_free) struct digest digest = { 0 };
    for (int i = 1; i <= 30; i++) {
        AUTO(profile_freep) struct profile *slice = second(i);
        AUTO_FREE char *text = alloc_printf("%d.5%% were lost", i);
        profile_add_notice(slice, text);
        profile_add_notice(slice, "a CPU came online");
        digest_add_slice(&digest, slice, LIMIT);
    }
    assert_int_equal(digest.profile->notices.len, 2);
    assert_string_equal(profile_string(digest.profile, digest.profile->notices.items[0]),
                        "for a part of the time, 1.5% were lost");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_everything_within_the_bound),
        cmocka_unit_test(gives_up_ids_before_stacks),
        cmocka_unit_test(folds_the_rarest_stacks_and_keeps_the_total),
        cmocka_unit_test(a_step_of_the_clock_does_not_stretch_the_sum),
        cmocka_unit_test(notices_do_not_pile_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
