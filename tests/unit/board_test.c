/* The tables of top. */
#include "unit.h"

#include "slices.h"
#include "view/board.h"

static struct profile *example(int64_t parse_count)
{
    struct profile *profile = slice_new(NS_PER_SECOND, NS_PER_SECOND);
    slice_add(profile, "process=web pid=1", "main;serve;copy", 0, 0, 6);
    slice_add(profile, "process=web pid=2", "main;parse;parse;parse;copy", 0, 0, 2);
    slice_add(profile, "process=db pid=3", "main;parse", 0, 0, parse_count);
    return profile;
}

static void expect(const struct board *board, enum board_pane pane, const char *rows)
{
    AUTO(buffer_free) struct buffer text = { 0 };
    vec_for_each(row, &board->tables[pane].rows)
        buffer_printf(&text, "%s:%d/%d ", row->name, (int)row->self, (int)row->total);
    assert_string_equal(buffer_text(&text), rows);
}

static void sorts_and_filters(void **state)
{
    AUTO(board_free) struct board board = { 0 };
    board_show(&board, example(3));
    expect(&board, PANE_FUNCTIONS, "copy:8/8 parse:3/5 main:0/11 serve:0/6 ");
    board.order = ORDER_TOTAL;
    board_refresh(&board);
    expect(&board, PANE_FUNCTIONS, "main:0/11 copy:8/8 serve:0/6 parse:3/5 ");
    board.order = ORDER_NAME;
    buffer_add_text(&board.tables[PANE_FUNCTIONS].filter, "SE");
    board_refresh(&board);
    expect(&board, PANE_FUNCTIONS, "parse:3/5 serve:0/6 ");
    assert_int_equal(board.tables[PANE_FUNCTIONS].whole, 11);
}

static void follows_callers_and_comes_back(void **state)
{
    AUTO(board_free) struct board board = { 0 };
    board_show(&board, example(3));
    board_open(&board);
    expect(&board, PANE_FUNCTIONS, "serve:6/6 parse:2/2 ");
    assert_int_equal(board.tables[PANE_FUNCTIONS].whole, 8);
    board_move(&board, 100);
    board_open(&board);
    expect(&board, PANE_FUNCTIONS, "parse:2/2 ");
    board_back(&board);
    assert_int_equal(board.tables[PANE_FUNCTIONS].cursor, 1);
    board_back(&board);

    /* A recursive sample counts once for each of its callers. */
    board_move(&board, 1);
    board_open(&board);
    expect(&board, PANE_FUNCTIONS, "main:3/5 parse:0/2 ");
    assert_int_equal(board.tables[PANE_FUNCTIONS].whole, 5);
}

static void narrows_to_a_process(void **state)
{
    AUTO(board_free) struct board board = { .focus = PANE_PROCESSES };
    board_open(&board);
    board_show(&board, example(3));
    board_move(&board, 1);
    board_open(&board);
    expect(&board, PANE_FUNCTIONS, "parse:3/3 main:0/3 ");
    board.show_ids = true;
    board_back(&board);
    assert_int_equal(board.tables[PANE_PROCESSES].rows.len, 3);
    assert_int_equal(board.tables[PANE_FUNCTIONS].whole, 11);
}

static void the_cursor_follows_its_function(void **state)
{
    AUTO(board_free) struct board board = { 0 };
    board_show(&board, example(3));
    board_move(&board, 1);
    board_show(&board, example(30));
    const struct board_table *table = &board.tables[PANE_FUNCTIONS];
    assert_int_equal(table->cursor, 0);
    assert_string_equal(table->rows.items[0].name, "parse");
}

static void shows_python_frames_alone(void **state)
{
    AUTO(board_free) struct board board = { 0 };
    struct profile *profile = slice_new(NS_PER_SECOND, NS_PER_SECOND);
    slice_add(profile, "process=py pid=1", "main;pack@a.py;deflate", 0, 0, 4);
    board_show(&board, profile);
    board_open(&board);
    board_switch_frames(&board);
    board_switch_frames(&board);
    expect(&board, PANE_FUNCTIONS, "pack (a.py):4/4 ");
    board_switch_frames(&board);
    expect(&board, PANE_FUNCTIONS, "deflate:4/4 main:0/4 pack (a.py):0/4 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorts_and_filters),
        cmocka_unit_test(follows_callers_and_comes_back),
        cmocka_unit_test(narrows_to_a_process),
        cmocka_unit_test(the_cursor_follows_its_function),
        cmocka_unit_test(shows_python_frames_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
