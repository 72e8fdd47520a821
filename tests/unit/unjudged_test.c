/* Which growth is told beside a verdict, and when the findings speak for it. */
#include "unit.h"

#include "analysis/unjudged.h"

/* The base's run takes 100 ms, and the new one 300 ms. */
static bool tells_of_wall_time(double blamed_ms, bool judges_wall)
{
    AUTO(profile_freep) struct profile *profile = profile_new();
    struct display display = { profile };
    const struct cost_input inputs[SIDE_COUNT] = { { &display }, { &display } };
    struct diff diff = { .basis = { "cpu", QUANTITY_TIME, .inputs = inputs } };
    vec_push(&diff.regressions, { .estimate.growth = blamed_ms * 1e6, .basis = &diff.basis });
    const struct estimate usage[USAGE_COUNT] = {
        [USAGE_WALL] = { { 100e6, 300e6 }, 200e6, 1e6, ASSUMED_DF, .testable = true },
    };
    AUTO(vec_release) vec_unjudged found = { 0 };
    unjudged_find(&diff, &(struct run_checks){ .wall.is_made = judges_wall }, usage, &found);
    vec_free(&diff.regressions);
    return found.len == 1 && found.items[0].kind == UNJUDGED_WALL;
}

static bool tells_of_peak(double base_kib, double new_kib)
{
    AUTO(profile_freep) struct profile *profile = profile_new();
    struct display display = { profile };
    const struct cost_input inputs[SIDE_COUNT] = { { &display }, { &display } };
    struct diff diff = { .basis = { "cpu", QUANTITY_TIME, .inputs = inputs } };
    double base = base_kib * 1024, grown = new_kib * 1024;
    const struct estimate usage[USAGE_COUNT] = {
        [USAGE_PEAK] = { { base, grown }, grown - base, 4096, ASSUMED_DF, .testable = true },
    };
    AUTO(vec_release) vec_unjudged found = { 0 };
    unjudged_find(&diff, &(struct run_checks){ 0 }, usage, &found);
    return found.len == 1 && found.items[0].kind == UNJUDGED_PEAK;
}

static void a_few_more_pages_at_the_peak_are_not_told(void **state)
{
    assert_false(tells_of_peak(1500, 1700));
    assert_true(tells_of_peak(1500, 3000));
}

static void growth_that_findings_mostly_explain_is_not_put_down_to_the_machine(void **state)
{
    assert_false(tells_of_wall_time(150, true));
}

static void a_small_finding_does_not_hide_a_much_longer_run(void **state)
{
    assert_true(tells_of_wall_time(50, true));
}

static void without_a_check_of_wall_time_any_clear_rest_is_told(void **state)
{
    assert_true(tells_of_wall_time(150, false));
    assert_false(tells_of_wall_time(199, false));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_few_more_pages_at_the_peak_are_not_told),
        cmocka_unit_test(growth_that_findings_mostly_explain_is_not_put_down_to_the_machine),
        cmocka_unit_test(a_small_finding_does_not_hide_a_much_longer_run),
        cmocka_unit_test(without_a_check_of_wall_time_any_clear_rest_is_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
