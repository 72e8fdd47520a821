/* The tables of top. */
#include "unit.h"

#include "profiles.h"
#include "slices.h"
#include "view/top_model.h"

static struct profile *example(int64_t parse_count)
{
    struct profile *profile = slice_new(NS_PER_SECOND, NS_PER_SECOND);
    slice_add(profile, "process=web pid=1", "main;serve;copy", 0, 0, 6);
    slice_add(profile, "process=web pid=2", "main;parse;parse;parse;copy", 0, 0, 2);
    slice_add(profile, "process=db pid=3", "main;parse", 0, 0, parse_count);
    return profile;
}

static void expect(const struct top_model *model, enum top_pane pane, const char *rows)
{
    AUTO(buffer_free) struct buffer text = { 0 };
    vec_for_each(row, &model->tables[pane].rows)
        buffer_printf(&text, "%s:%d/%d ", row->name, (int)row->self, (int)row->total);
    assert_string_equal(buffer_text(&text), rows);
}

static void sorts_and_filters(void **state)
{
    AUTO(top_model_free) struct top_model model = { 0 };
    top_model_show(&model, example(3));
    expect(&model, PANE_FUNCTIONS, "copy:8/8 parse:3/5 main:0/11 serve:0/6 ");
    model.order = ORDER_TOTAL;
    top_model_refresh(&model);
    expect(&model, PANE_FUNCTIONS, "main:0/11 copy:8/8 serve:0/6 parse:3/5 ");
    model.order = ORDER_NAME;
    buffer_add_text(&model.tables[PANE_FUNCTIONS].filter, "SE");
    top_model_refresh(&model);
    expect(&model, PANE_FUNCTIONS, "parse:3/5 serve:0/6 ");
    assert_int_equal(model.tables[PANE_FUNCTIONS].whole, 11);
}

static void follows_callers_and_comes_back(void **state)
{
    AUTO(top_model_free) struct top_model model = { 0 };
    top_model_show(&model, example(3));
    top_model_open(&model);
    expect(&model, PANE_FUNCTIONS, "serve:6/6 parse:2/2 ");
    assert_int_equal(model.tables[PANE_FUNCTIONS].whole, 8);
    top_model_move(&model, 100);
    top_model_open(&model);
    expect(&model, PANE_FUNCTIONS, "parse:2/2 ");
    top_model_back(&model);
    assert_int_equal(model.tables[PANE_FUNCTIONS].cursor, 1);
    top_model_back(&model);

    /* A recursive sample counts once for each of its callers. */
    top_model_move(&model, 1);
    top_model_open(&model);
    expect(&model, PANE_FUNCTIONS, "main:3/5 parse:0/2 ");
    assert_int_equal(model.tables[PANE_FUNCTIONS].whole, 5);
}

static void narrows_to_a_process(void **state)
{
    AUTO(top_model_free) struct top_model model = { .focus = PANE_PROCESSES };
    top_model_open(&model);
    top_model_show(&model, example(3));
    top_model_move(&model, 1);
    top_model_open(&model);
    expect(&model, PANE_FUNCTIONS, "parse:3/3 main:0/3 ");
    model.show_ids = true;
    top_model_back(&model);
    assert_int_equal(model.tables[PANE_PROCESSES].rows.len, 3);
    assert_int_equal(model.tables[PANE_FUNCTIONS].whole, 11);
}

static void the_cursor_follows_its_function(void **state)
{
    AUTO(top_model_free) struct top_model model = { 0 };
    top_model_show(&model, example(3));
    top_model_move(&model, 1);
    top_model_show(&model, example(30));
    const struct top_table *table = &model.tables[PANE_FUNCTIONS];
    assert_int_equal(table->cursor, 0);
    assert_string_equal(table->rows.items[0].name, "parse");
}

static void shows_python_frames_alone(void **state)
{
    AUTO(top_model_free) struct top_model model = { 0 };
    struct profile *profile = slice_new(NS_PER_SECOND, NS_PER_SECOND);
    slice_add(profile, "process=py pid=1", "main;pack@a.py;deflate", 0, 0, 4);
    top_model_show(&model, profile);
    top_model_open(&model);
    top_model_switch_frames(&model);
    top_model_switch_frames(&model);
    expect(&model, PANE_FUNCTIONS, "pack (a.py):4/4 ");
    top_model_switch_frames(&model);
    expect(&model, PANE_FUNCTIONS, "deflate:4/4 main:0/4 pack (a.py):0/4 ");
}

static void starts_with_the_programs_own_functions(void **state)
{
    AUTO(top_model_free) struct top_model model = { 0 };
    struct profile *profile = slice_new(NS_PER_SECOND, NS_PER_SECOND);
    slice_add(profile, "process=py pid=1", "main;pack@a.py;deflate", 0, 0, 4);
    slice_add(profile, "process=gzip pid=2", "deflate", 0, 0, 1);
    top_model_show(&model, profile);
    expect(&model, PANE_FUNCTIONS, "pack (a.py):4/4 deflate:1/1 ");
    assert_true(model.hides_frames);
    top_model_switch_own(&model);
    expect(&model, PANE_FUNCTIONS, "deflate:5/5 main:0/4 pack (a.py):0/4 ");
    assert_false(model.hides_frames);
}

static void a_function_in_several_modules_lists_them_all(void **state)
{
    static const char *const paths[] = { "/bin/web", "/bin/db", "/opt/web" };
    struct profile *profile = cpu_profile_new();
    for (size_t i = 0; i < ARRAY_LEN(paths); i++) {
        struct frame frame = { .function = profile_add_string(profile, "main") };
        frame.module = profile_add_module(profile, paths[i], "");
        uint32_t id = profile_add_frame(profile, &frame);
        struct sample sample = { .stack = profile_add_stack(profile, &id, 1),
                                 .time_ns = SAMPLE_NO_TIME };
        profile_add_sample(profile, sample, (int64_t[]){ 1, NS_PER_MS });
    }
    AUTO(top_model_free) struct top_model model = { 0 };
    buffer_add_text(&model.tables[PANE_FUNCTIONS].filter, "db");
    top_model_show(&model, profile);
    expect(&model, PANE_FUNCTIONS, "main:3/3 ");
    assert_string_equal(model.tables[PANE_FUNCTIONS].rows.items[0].module, "web, db");
}

static void a_span_costs_what_the_shown_metric_says(void **state)
{
    struct profile *profile = cpu_profile_new();
    profile_add_metric(profile, "wall", "nanoseconds");
    profile_add_metric(profile, "calls", "count");
    const char *labels = "process=web span=orders";
    add_sample_at(profile, labels, "work", SAMPLE_NO_TIME, (int64_t[]){ 8, 8 * NS_PER_MS, 0, 0 });
    add_sample_at(profile, labels, "wait", SAMPLE_NO_TIME, (int64_t[]){ 0, 0, NS_PER_SECOND, 0 });
    add_sample_at(profile, labels, "sql", SAMPLE_NO_TIME, (int64_t[]){ 0, 0, 0, 204 });
    vec_push(&profile->events.span_sums,
             { .count = 4, .labels = profile_sample(profile, 0)->labels });

    AUTO(top_model_free) struct top_model model = { .group = "span" };
    top_model_show(&model, profile);
    static const char *const costs[] = { "4 x 2.00 ms", "4 x 250 ms", "4 x 51" };
    for (size_t i = 0; i < ARRAY_LEN(costs); i++) {
        assert_string_equal(model.tables[PANE_PROCESSES].rows.items[0].module, costs[i]);
        top_model_switch_metric(&model);
    }
    assert_null(model.complaint);
    profile->events.lost_spans = 3;
    top_model_refresh(&model);
    assert_string_equal(model.complaint, "Lost spans, in no count: 3");
}

static void a_slice_with_only_counted_calls_is_not_idle(void **state)
{
    AUTO(profile_freep) struct profile *slice = profile_new();
    profile_add_metric(slice, "heap_peak", "bytes");
    profile_add_metric(slice, "calls", "count");
    add_sample_at(slice, "process=web", "keep", SAMPLE_NO_TIME, (int64_t[]){ 4096, 0 });
    assert_true(top_slice_is_idle(slice));
    add_sample_at(slice, "process=web", "sql", SAMPLE_NO_TIME, (int64_t[]){ 0, 3 });
    assert_false(top_slice_is_idle(slice));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorts_and_filters),
        cmocka_unit_test(follows_callers_and_comes_back),
        cmocka_unit_test(narrows_to_a_process),
        cmocka_unit_test(the_cursor_follows_its_function),
        cmocka_unit_test(shows_python_frames_alone),
        cmocka_unit_test(starts_with_the_programs_own_functions),
        cmocka_unit_test(a_function_in_several_modules_lists_them_all),
        cmocka_unit_test(a_span_costs_what_the_shown_metric_says),
        cmocka_unit_test(a_slice_with_only_counted_calls_is_not_idle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
