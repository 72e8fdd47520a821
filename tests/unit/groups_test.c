/* --group-by in each kind of output, and spans, markers and levels in timelines. */
#include "profile/grouping.h"

#include "analysis/groups.h"
#include "profile/facts.h"
#include "profiles.h"
#include "unit.h"
#include "view/group_tables.h"
#include "view/top_model.h"

#define assert_rendering_has(profile, format, shaping, part)        \
    do {                                                            \
        AUTO_FREE char *text_ = rendered(profile, format, shaping); \
        assert_contains(text_, part);                               \
    } while (0)

static void the_value_is_a_frame_below_the_process(void **state)
{
    AUTO(profile_freep) struct profile *profile = shop_profile_new();
    struct shaping shaping = { .groups = TEXTS("span") };
    assert_rendered(profile, "folded", &shaping,
                    "shop;main;poll 1\nshop;span=checkout;main;pay 2\n"
                    "shop;span=home;main;greet 1\nshop;span=query;main;pay;sql 2\n");
    const char *formats[] = { "tree",      "cpuprofile", "speedscope", "trace", "callgrind",
                              "blackfire", "vprof",      "html",       "svg" };
    for (size_t i = 0; i < ARRAY_LEN(formats); i++)
        assert_rendering_has(profile, formats[i], &shaping, "span=query");
}

static void an_attribute_groups_the_spans_within_its_own(void **state)
{
    AUTO(profile_freep) struct profile *profile = shop_profile_new();
    struct shaping shaping = { .groups = TEXTS("user"), .wheres = TEXTS("root_span=checkout") };
    assert_rendered(profile, "folded", &shaping,
                    "shop;user=7;main;pay 1\nshop;user=7;main;pay;sql 2\nshop;user=8;main;pay 1\n");
}

static void the_table_counts_spans_and_gives_the_cost_of_one(void **state)
{
    AUTO(profile_freep) struct profile *profile = shop_profile_new();
    assert_rendering_has(profile, "top", NULL,
                         "Total%  Total  Count  CPU each  Mean time  Longest  By span\n"
                         " 33.3%      2      2   1.00 ms    8.00 ms  10.0 ms  span=checkout\n"
                         " 33.3%      2      1   2.00 ms    3.00 ms  3.00 ms  span=query\n"
                         " 16.7%      1      1   1.00 ms    2.00 ms  2.00 ms  span=home\n"
                         " 16.7%      1      -         -          -        -  (no span)\n"
                         "A span's cost leaves out");
    struct shaping roots = { .groups = TEXTS("root_span"), .metric = "cpu" };
    assert_rendering_has(
        profile, "top", &roots,
        " 66.7%  4.00 ms      2  2.00 ms    8.00 ms  10.0 ms  root_span=checkout\n");
    struct shaping part = { .groups = TEXTS("span"), .wheres = TEXTS("tenant=a") };
    assert_rendering_has(profile, "top", &part,
                         "100.0%      1  span=checkout\nSpans are not counted");
}

static void a_level_from_before_the_profile_has_no_cost_of_one(void **state)
{
    AUTO(profile_freep) struct profile *profile = shop_profile_new();
    profile->metrics.items[1].traits.over_time = OVER_TIME_LAST_STANDS;
    profile_set_fact(profile, FACT_LIVE_SINCE, "2025-01-31 14:00:00 UTC");
    AUTO(groups_free) struct groups added = { 0 }, level = { 0 };
    groups_find(&added, profile, 0, LABEL_SPAN);
    groups_find(&level, profile, 1, LABEL_SPAN);
    assert_true(added.counts_spans);
    assert_false(level.counts_spans);
}

static void a_comparison_has_the_cost_of_one_on_each_side(void **state)
{
    AUTO(profile_freep) struct profile *base = shop_profile_new(), *new = shop_profile_new();
    add_sample_at(new, "process=shop span=home", "main;greet", 0, (int64_t[]){ 4, 4000000 });
    struct shaping shaping = { .groups = TEXTS("span") };
    AUTO(display_freep) struct display *before = display_new(base, &shaping);
    AUTO(display_freep) struct display *after = display_new(new, &shaping);
    AUTO(buffer_free) struct buffer text = { 0 };
    group_tables_add_pair(before, after, (double[]){ 1, 1 }, 0, &text);
    assert_contains(buffer_text(&text),
                    "16.7%  50.0%           1          1    1.00 ms   5.00 ms  span=home\n");
}

static void a_missing_key_is_said_with_those_that_occur(void **state)
{
    AUTO(profile_freep) struct profile *profile = shop_profile_new();
    const struct profile *profiles[] = { profile };
    struct error err;
    assert_int_equal(grouping_check_occurrence(&(vec_text)TEXTS("user"), profiles, 1, &err), 0);
    assert_int_equal(grouping_check_occurrence(&(vec_text)TEXTS("customer"), profiles, 1, &err),
                     -1);
    assert_string_equal(err.message,
                        "--group-by: no sample has the label 'customer'; choose pid, process, "
                        "root_span, span, span_number, state, tenant, thread, tid or user");
}

static void top_lists_the_values_and_opens_one(void **state)
{
    AUTO(top_model_free) struct top_model model = { .group = "span", .focus = PANE_PROCESSES };
    top_model_show(&model, shop_profile_new());
    const struct top_row *first = model.tables[PANE_PROCESSES].rows.items;
    assert_string_equal(first->name, "span=checkout");
    assert_string_equal(first->module, "2 x 1.00 ms");
    top_model_open(&model);
    assert_int_equal(model.tables[PANE_FUNCTIONS].whole, 2);
    assert_string_equal(model.tables[PANE_FUNCTIONS].rows.items[0].name, "pay");
}

static void timelines_have_spans_markers_and_levels(void **state)
{
    AUTO(profile_freep) struct profile *profile = shop_profile_new();
    assert_rendering_has(profile, "trace", NULL,
                         "{\"ph\":\"C\",\"name\":\"live\",\"pid\":1,\"tid\":1,\"ts\":4000,"
                         "\"cat\":\"level\",\"args\":{\"bytes\":900}}");
    assert_rendering_has(profile, "blackfire", NULL,
                         "\nspan-2: start_time_unix_nano=1700000000002000000"
                         "&end_time_unix_nano=1700000000005000000&name=query\n");
    assert_rendering_has(profile, "blackfire", NULL,
                         "-start: main()==>blackfire.probe.add_marker?1=warm//");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_value_is_a_frame_below_the_process),
        cmocka_unit_test(an_attribute_groups_the_spans_within_its_own),
        cmocka_unit_test(the_table_counts_spans_and_gives_the_cost_of_one),
        cmocka_unit_test(a_level_from_before_the_profile_has_no_cost_of_one),
        cmocka_unit_test(a_comparison_has_the_cost_of_one_on_each_side),
        cmocka_unit_test(a_missing_key_is_said_with_those_that_occur),
        cmocka_unit_test(top_lists_the_values_and_opens_one),
        cmocka_unit_test(timelines_have_spans_markers_and_levels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
