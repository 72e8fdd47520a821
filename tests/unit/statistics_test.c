/* Checks the distributions against closed forms and tables, and the names against real spellings.
 */
#include "analysis/statistics.h"

#include <math.h>

#include "analysis/function_identity.h"
#include "analysis/schedule.h"
#include "unit.h"

static void assert_close(double actual, double expected, double tolerance)
{
    if (!(fabs(actual - expected) <= tolerance * fabs(expected)))
        fail_msg("%.10g is not %.10g", actual, expected);
}

static void tails_match_their_closed_forms(void **state)
{
    static const double points[] = { -30, -1.5, 0, 0.01, 0.7, 2, 12, 1000 };
    for (size_t i = 0; i < ARRAY_LEN(points); i++) {
        double t = points[i];
        assert_close(student_tail(t, 1), 0.5 - atan(t) / M_PI, 1e-8);
        assert_close(student_tail(t, 2), 0.5 - t / (2 * sqrt(2 + t * t)), 1e-8);
        assert_close(student_density(t, 1), 1 / (M_PI * (1 + t * t)), 1e-8);
    }
    assert_close(student_tail(3, 1e6), erfc(3 / M_SQRT2) / 2, 1e-4);
    assert_true(student_tail(INFINITY, 4) == 0);
}

static void critical_values_match_the_tables(void **state)
{
    assert_close(student_critical(0.025, 1), 12.706, 1e-4);
    assert_close(student_critical(0.025, 4), 2.776, 1e-3);
    assert_close(student_critical(0.0005, 8), 5.041, 1e-3);
    assert_close(student_critical(0.05, 30), 1.697, 1e-3);
    assert_close(student_tail(student_critical(1e-7, 2.5), 2.5), 1e-7, 1e-6);
}

static void a_wild_value_does_not_move_the_trimmed_mean(void **state)
{
    const double values[] = { 3, 1000, 1, 4, 6, 2, -50, 5 };
    struct summary summary = summary_trimmed(values, ARRAY_LEN(values));
    assert_close(summary.centre, 3.5, 1e-12);
    assert_close(summary.df, 5, 1e-12);
    /* Pulled in, they are 1 1 2 3 4 5 6 6, whose squares about the mean add up to 30. */
    assert_close(summary.variance / 8, 30.0 / (6 * 5), 1e-12);
}

static void the_looks_spend_no_more_than_the_stated_risk(void **state)
{
    for (size_t limit = 1; limit <= 500; limit++) {
        struct schedule schedule = { limit };
        double spent = 0;
        size_t pairs = 0;
        while (pairs < limit) {
            size_t next = schedule_next_look(&schedule, pairs);
            assert_in_range(next, pairs + 1, limit);
            assert_true(next == limit || next % 2 == 0);
            spent += schedule_alpha(&schedule, (pairs = next) == limit);
        }
        assert_close(spent, DIFF_FALSE_ALARM_RATE, 1e-9);
    }
}

static void only_what_builds_add_is_taken_off_a_name(void **state)
{
    static const char *const cases[][2] = {
        { "parse.isra.0", "parse" },
        { "parse.constprop.3.isra.0.cold", "parse" },
        { "parse.part.12", "parse" },
        { "parse.llvm.1234567890123", "parse" },
        { "ns::f(int) [clone .isra.0] [clone .cold]", "ns::f(int)" },
        { "tcp_ack.constprop.0_[k]", "tcp_ack_[k]" },
        { "parse.lto_priv.0 (a.c:3)", "parse (a.c:3)" },
        { "parse+0x1c", "parse" },
        { "core::fmt::write::h0123456789abcdef", "core::fmt::write" },
        { "[libz.so.1+0x3a10]", "[libz.so.1+0x3a10]" },
        { "main.part", "main.part" },
        { "main.coldStart", "main.coldStart" },
        { "main.run.func1.2", "main.run.func1.2" },
        { ".cold", ".cold" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(buffer_free) struct buffer plain = { 0 };
        function_add_plain_name(&plain, cases[i][0]);
        assert_string_equal(buffer_text(&plain), cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tails_match_their_closed_forms),
        cmocka_unit_test(critical_values_match_the_tables),
        cmocka_unit_test(a_wild_value_does_not_move_the_trimmed_mean),
        cmocka_unit_test(the_looks_spend_no_more_than_the_stated_risk),
        cmocka_unit_test(only_what_builds_add_is_taken_off_a_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
