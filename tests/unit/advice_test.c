/* Words the causes of cut stacks. */
#include "unit.h"

#include "record/advice.h"

enum {
    WHOLE_SAMPLES = 1000,
    ORIGIN_COUNT = 50,
};

/* Each origin cuts one stack, which is too few for a notice of its own. */
static void assert_advice(enum stack_end end, const char *path, bool is_jit, const char *expected)
{
    struct origins origins = { 0 };
    struct tally tally = { .account.kept_by_end[STACK_WHOLE] = WHOLE_SAMPLES };
    for (int i = 0; i < ORIGIN_COUNT; i++) {
        struct origin *origin = origins_new_jit(&origins, path);
        origin->is_jit = is_jit;
        origin->failure = strdup("it was deleted");
        tally_count(&tally, end, origin->id, &origins);
    }
    AUTO(profile_freep) struct profile *profile = profile_new();
    advice_add_notices(&tally, 0, profile);
    assert_int_equal(profile->notices.len, 1);
    const char *notice = profile_string(profile, profile->notices.items[0]);
    if (!strstr(notice, expected))
        fail_msg("'%s' lacks '%s'", notice, expected);
    tally_clear(&tally, &origins);
    origins_free(&origins);
}

static void copies_of_one_file_are_one_cause(void **state)
{
    assert_advice(STACK_FILE_UNREADABLE, "/memfd:job", false,
                  "4.8% of the stacks are cut short in /memfd:job: it was deleted");
}

static void only_java_is_told_of_its_option(void **state)
{
    assert_advice(STACK_NO_UNWIND_INFO, "java", true, "-XX:+PreserveFramePointer");
    assert_advice(STACK_NO_UNWIND_INFO, "luajit", true, "turn its JIT off");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_of_one_file_are_one_cause),
        cmocka_unit_test(only_java_is_told_of_its_option),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
