/* Fills the tables from a profile. */
#include "view/board.h"

#include <sys/param.h>

#include "analysis/hottest.h"
#include "base/alloc.h"
#include "base/text.h"

/* A profile as it is spelled. */
struct reading {
    struct shaping shaping;
    struct profile *shaped;
    struct display *display;
};

static void reading_free(struct reading *reading)
{
    display_free(reading->display);
    profile_free(reading->shaped);
    shaping_free(&reading->shaping);
}

static bool read_profile(struct reading *reading, const struct board *board, const char *process)
{
    struct error ignored;
    reading->shaping.show_ids = board->show_ids;
    reading->shaping.frames = board->frames;
    if (process)
        vec_push(&reading->shaping.wheres, process);
    /* This fails only where no sample has the label, and then there is nothing to show. */
    if (board->profile)
        reading->shaped = profile_shape(board->profile, &reading->shaping, &ignored);
    if (reading->shaped)
        reading->display = display_new(reading->shaped, &reading->shaping);
    return reading->display;
}

static const char *keep_name(struct board *board, const char *text)
{
    return interner_bytes(&board->names, interner_add_text(&board->names, text));
}

static const char *module_of(const struct display *display, const struct name *name)
{
    if (name->role != NAME_FRAME)
        return "";
    if (name->frame->kind == FRAME_KERNEL)
        return "kernel";
    if (name->frame->kind == FRAME_PYTHON)
        return "python";
    const struct module *module = profile_module(display->profile, name->frame->module);
    return text_basename(profile_string(display->profile, module->path));
}

static void add_row(struct board *board, struct board_table *table, const struct display *display,
                    const struct hot_entry *entry)
{
    const struct name *name = display_name(display, entry->name);
    const char *module = module_of(display, name), *filter = buffer_text(&table->filter);
    if (entry->total > 0 && (strcasestr(name->text, filter) || strcasestr(module, filter)))
        vec_push(&table->rows, { keep_name(board, name->text), keep_name(board, module),
                                 entry->self, entry->total, name->role != NAME_FRAME });
}

static bool calls_in_turn(const struct board *board, const struct display *display,
                          const uint32_t *names)
{
    for (size_t i = 0; i < board->callees.len; i++)
        if (strcmp(display_name(display, *names--)->text, board->callees.items[i]) != 0)
            return false;
    return true;
}

/* In recursion a sample has several callers of one function. It counts once for each of them. */
static void add_callers(struct board *board, struct board_table *table, struct display *display)
{
    AUTO_FREE struct hot_entry *callers = alloc_zeroed(display->names.len, sizeof(*callers));
    AUTO_FREE uint32_t *counted_until = alloc_zeroed(display->names.len, sizeof(*counted_until));
    for (uint32_t sample = 0; sample < profile_sample_count(display->profile); sample++) {
        struct path path = display_path(display, sample);
        int64_t value = display_value(display, sample);
        bool found = false;
        for (size_t end = board->callees.len; end < path.len; end++) {
            if (!calls_in_turn(board, display, &path.names[end]))
                continue;
            uint32_t name = path.names[end - board->callees.len];
            callers[name].name = name;
            callers[name].self += end + 1 == path.len ? value : 0;
            callers[name].total += counted_until[name] <= sample ? value : 0;
            counted_until[name] = sample + 1;
            found = true;
        }
        table->whole += found ? value : 0;
    }
    for (size_t name = 0; name < display->names.len; name++)
        add_row(board, table, display, &callers[name]);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct board_row *a = left, *b = right;
    enum board_order order = *(const enum board_order *)context;
    if (order == ORDER_MODULE && a->module != b->module)
        return strcmp(a->module, b->module);
    if ((order == ORDER_SELF || order == ORDER_MODULE) && a->self != b->self)
        return COMPARE(b->self, a->self);
    if (order != ORDER_NAME && a->total != b->total)
        return COMPARE(b->total, a->total);
    return strcmp(a->name, b->name);
}

static void arrange(struct board_table *table, enum board_order order)
{
    if (table->rows.len)
        qsort_r(table->rows.items, table->rows.len, sizeof(*table->rows.items), compare_rows,
                &order);
    table->cursor = table->chosen && table->rows.len ? MIN(table->cursor, table->rows.len - 1) : 0;
    for (size_t i = 0; table->chosen && i < table->rows.len; i++)
        if (strcmp(table->rows.items[i].name, table->chosen) == 0)
            table->cursor = i;
}

static void fill(struct board *board, enum board_pane pane, struct display *display)
{
    struct board_table *table = &board->tables[pane];
    if (pane == PANE_FUNCTIONS && board->callees.len) {
        add_callers(board, table, display);
        return;
    }
    AUTO(hottest_free) struct hottest hottest = { 0 };
    hottest_find(&hottest, display);
    table->whole = hottest.total;
    if (pane == PANE_FUNCTIONS)
        vec_for_each(entry, &hottest.functions)
            add_row(board, table, display, entry);
    else
        vec_for_each(entry, &hottest.tasks)
            add_row(board, table, display, entry);
}

void board_refresh(struct board *board)
{
    interner_free(&board->names);
    for (int pane = 0; pane < PANE_COUNT; pane++) {
        board->tables[pane].rows.len = 0;
        board->tables[pane].whole = 0;
    }
    AUTO(reading_free) struct reading all = { 0 };
    AUTO(reading_free) struct reading one = { 0 };
    if (read_profile(&all, board, NULL)) {
        fill(board, PANE_PROCESSES, all.display);
        if (!board->process || read_profile(&one, board, board->process))
            fill(board, PANE_FUNCTIONS, board->process ? one.display : all.display);
    }
    arrange(&board->tables[PANE_FUNCTIONS], board->order);
    arrange(&board->tables[PANE_PROCESSES], board->order == ORDER_NAME ? ORDER_NAME : ORDER_TOTAL);
}

void board_show(struct board *board, struct profile *profile)
{
    profile_free(board->profile);
    board->profile = profile;
    board_refresh(board);
}

static void choose(struct board_table *table, char *name)
{
    free(table->chosen);
    table->chosen = name;
}

static void close_callers(struct board *board)
{
    while (board->callees.len)
        free(board->callees.items[--board->callees.len]);
}

void board_free(struct board *board)
{
    for (int pane = 0; pane < PANE_COUNT; pane++) {
        vec_free(&board->tables[pane].rows);
        buffer_free(&board->tables[pane].filter);
        free(board->tables[pane].chosen);
    }
    close_callers(board);
    vec_free(&board->callees);
    free(board->process);
    profile_free(board->profile);
    interner_free(&board->names);
}

void board_switch_frames(struct board *board)
{
    board->frames = board->frames == FRAMES_ALL    ? FRAMES_USER
                    : board->frames == FRAMES_USER ? FRAMES_PYTHON
                                                   : FRAMES_ALL;
    close_callers(board);
    board_refresh(board);
}

void board_move(struct board *board, long rows)
{
    struct board_table *table = &board->tables[board->focus];
    if (!table->rows.len)
        return;
    table->cursor = (size_t)MIN(MAX((long)table->cursor + rows, 0), (long)table->rows.len - 1);
    choose(table, table->cursor ? alloc_string(table->rows.items[table->cursor].name) : NULL);
}

static char *condition_for(const struct board *board, const char *spelled)
{
    AUTO(reading_free) struct reading all = { 0 };
    if (!read_profile(&all, board, NULL))
        return NULL;
    const char *key = board->show_ids ? LABEL_PID : LABEL_PROCESS;
    for (uint32_t sample = 0; sample < profile_sample_count(all.shaped); sample++) {
        const struct name *head =
            display_name(all.display, *display_path(all.display, sample).names);
        const char *value =
            profile_label(all.shaped, profile_sample(all.shaped, sample)->labels, key);
        if (value && strcmp(head->text, spelled) == 0)
            return alloc_printf("%s=%s", key, value);
    }
    return NULL;
}

void board_open(struct board *board)
{
    struct board_table *table = &board->tables[board->focus];
    if (!table->rows.len)
        return;
    const struct board_row *row = &table->rows.items[table->cursor];
    if (board->focus == PANE_PROCESSES) {
        free(board->process);
        board->process = condition_for(board, row->name);
        board->focus = PANE_FUNCTIONS;
        close_callers(board);
    } else if (row->is_root) {
        return;
    } else {
        vec_push(&board->callees, alloc_string(row->name));
    }
    choose(&board->tables[PANE_FUNCTIONS], NULL);
    board->tables[PANE_FUNCTIONS].filter.len = 0;
    board_refresh(board);
}

void board_back(struct board *board)
{
    if (board->tables[board->focus].filter.len)
        board->tables[board->focus].filter.len = 0;
    else if (board->callees.len)
        choose(&board->tables[PANE_FUNCTIONS], board->callees.items[--board->callees.len]);
    else
        free(take_pointer(board->process));
    board_refresh(board);
}
