/* The tables of top. */
#include "unit.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorts_and_filters),
        cmocka_unit_test(follows_callers_and_comes_back),
        cmocka_unit_test(narrows_to_a_process),
        cmocka_unit_test(the_cursor_follows_its_function),
        cmocka_unit_test(shows_python_frames_alone),
        cmocka_unit_test(starts_with_the_programs_own_functions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
