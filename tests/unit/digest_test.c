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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_everything_within_the_bound),
        cmocka_unit_test(gives_up_ids_before_stacks),
        cmocka_unit_test(folds_the_rarest_stacks_and_keeps_the_total),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
