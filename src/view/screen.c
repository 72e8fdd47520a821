/* Lays out the header, the two tables and the line of keys. */
#include "view/screen.h"

#define NCURSES_WIDECHAR 1
#include <ctype.h>
#include <curses.h>
#include <inttypes.h>
#include <limits.h>
#include <locale.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <wchar.h>

#include "analysis/groups.h"
#include "base/alloc.h"
#include "base/text.h"

enum {
    KEY_ESCAPE = 27,
    KEY_RUBOUT = 127,
    KEY_CONTROL_L = 12,
    KEY_CONTROL_U = 21,
    MAX_FILTER_BYTES = 256,
    MODULE_COLUMNS = 18,
    MIN_COLUMNS_FOR_MODULE = 72,
};

struct screen {
    SCREEN *terminal;
    struct top_model *model;
    size_t first_row[PANE_COUNT];
    int height[PANE_COUNT];
    bool typing, showing_help;
};

static const char *const help[] = {
    "Up, Down, k, j   move; also PgUp, PgDn, Home and End",
    "Tab              switch between processes and functions",
    "Enter, c         a function's callers, or a process's functions",
    "Esc, Left        drop the filter, or go back",
    "/                filter the table by name or module",
    "o, <, >          sort by self, total, name or module",
    "p, Space         pause the display; recording goes on",
    "a                switch between the last seconds and all time",
    "e                switch between the program's own functions and every frame",
    "f                show all frames, those of user space, or one language's",
    "m                show the next metric of the recorded modes",
    "i                tell processes apart by their ids",
    "r                forget what was recorded so far",
    "s, w             save the profile on display as pprof",
    "q, Ctrl-C        quit",
};

struct screen *screen_new(struct top_model *model, struct error *err)
{
    const int escape_delay_ms = 25;
    setlocale(LC_CTYPE, "");
    SCREEN *terminal = newterm(NULL, stdout, stdin);
    if (!terminal || !tigetstr("cup")) {
        if (terminal) {
            endwin();
            delscreen(terminal);
        }
        const char *name = getenv("TERM");
        error_format(err, "cannot draw on a terminal of type '%s'; set TERM, such as to xterm",
                     name ? name : "");
        return NULL;
    }
    cbreak();
    noecho();
    nodelay(stdscr, true);
    keypad(stdscr, true);
    set_escdelay(escape_delay_ms);
    curs_set(0);
    struct screen *screen = alloc_one(struct screen);
    screen->terminal = terminal;
    screen->model = model;
    return screen;
}

void screen_free(struct screen *screen)
{
    if (!screen)
        return;
    endwin();
    delscreen(screen->terminal);
    free(screen);
}

void screen_resize(struct screen *screen)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resizeterm(size.ws_row, size.ws_col);
    clearok(curscr, true);
}

/* Fills exactly `width` columns. Text that does not fit ends in ">". */
static void put_text(int line, int column, int width, const char *text)
{
    int end = MIN(column + width, COLS);
    if (column >= end || move(line, column) == ERR)
        return;
    for (size_t left = strlen(text); left;) {
        uint32_t code_point;
        size_t size = text_decode(text, left, &code_point);
        wchar_t glyph = size && wcwidth((wchar_t)code_point) >= 0 ? (wchar_t)code_point : L'?';
        text += MAX(size, 1);
        left -= MAX(size, 1);
        if (column + wcwidth(glyph) + (left > 0) > end) {
            addch('>');
            column++;
            break;
        }
        addnwstr(&glyph, 1);
        column += wcwidth(glyph);
    }
    for (; column < end; column++)
        addch(' ');
}

static void put_line(int line, attr_t look, const char *text)
{
    attrset(look);
    put_text(line, 0, COLS, text);
}

static void put_row(int line, attr_t look, const char *const numbers[3], const char *module,
                    const char *name)
{
    char text[128];
    int column = snprintf(text, sizeof(text), "%7s %7s %9s  ", numbers[0], numbers[1], numbers[2]);
    put_line(line, look, text);
    if (module && COLS >= MIN_COLUMNS_FOR_MODULE) {
        put_text(line, column, MODULE_COLUMNS, module);
        column += MODULE_COLUMNS + 1;
    }
    put_text(line, column, COLS - column, name);
}

static bool counts_spans(const struct top_model *model)
{
    return model->group && groups_key_names_spans(model->group);
}

static struct measure shown_measure(const struct top_model *model)
{
    return model->profile ? top_model_measure(model) : (struct measure){ .name = "samples" };
}

static void draw_headings(const struct top_model *model, enum top_pane pane, int line)
{
    attr_t look = A_UNDERLINE | (pane == model->focus ? A_BOLD : A_NORMAL);
    enum top_order order = model->order;
    const struct buffer *filter = &model->tables[pane].filter;
    AUTO(buffer_free) struct buffer name = { 0 };
    buffer_printf(&name, "%s%s",
                  pane == PANE_PROCESSES ? (model->group ? "LABEL" : "PROCESS")
                  : model->callees.len   ? "CALLER"
                                         : "FUNCTION",
                  order == ORDER_NAME ? "*" : "");
    if (filter->len)
        buffer_printf(&name, " matching '%.*s'", (int)filter->len, filter->items);
    struct measure measure = shown_measure(model);
    char metric[sizeof("ALLOCATED")] = "";
    for (size_t i = 0; i + 1 < sizeof(metric) && measure.name[i]; i++)
        metric[i] = (char)toupper((unsigned char)measure.name[i]);
    if (strlen(measure.name) >= sizeof(metric))
        strcpy(metric, "COUNT");
    if (pane == PANE_PROCESSES) {
        const char *rate = top_measure_is_cpu(&measure)        ? "CPU"
                           : measure.quantity == QUANTITY_TIME ? "TIME"
                                                               : "";
        const char *spans = top_measure_is_cpu(&measure) ? "COUNT x CPU EACH" : "COUNT x EACH";
        put_row(line, look, (const char *[]){ rate, "SHARE", metric },
                counts_spans(model) ? spans : NULL, buffer_text(&name));
        return;
    }
    const char *numbers[] = { order == ORDER_SELF ? "*SELF" : "SELF",
                              order == ORDER_TOTAL ? "*TOTAL" : "TOTAL", metric };
    put_row(line, look, numbers, order == ORDER_MODULE ? "MODULE*" : "MODULE", buffer_text(&name));
}

/* 100% is one core or one thread, as in top(1). Empty for a metric that is not a time. */
static struct amount time_share(const struct top_model *model, int64_t value)
{
    struct measure measure = shown_measure(model);
    if (!top_measure_is_cpu(&measure) && measure.quantity != QUANTITY_TIME)
        return (struct amount){ "" };
    return units_share((double)value * measure.ns_per_value, (double)model->profile->duration_ns);
}

static void draw_row(const struct top_model *model, enum top_pane pane, size_t index, int line)
{
    const struct top_table *table = &model->tables[pane];
    const struct top_row *row = &table->rows.items[index];
    bool is_process = pane == PANE_PROCESSES;
    struct amount first = is_process ? time_share(model, row->total)
                                     : units_share((double)row->self, (double)table->whole);
    struct amount total = units_share((double)row->total, (double)table->whole);
    bool counts_total = is_process || model->callees.len || model->order == ORDER_TOTAL;
    struct measure measure = shown_measure(model);
    struct amount cost = measure_amount(&measure, (double)(counts_total ? row->total : row->self));
    put_row(line, pane == model->focus && index == table->cursor ? A_REVERSE : A_NORMAL,
            (const char *[]){ first.text, total.text, cost.text },
            is_process && !counts_spans(model) ? NULL : row->module, row->name);
}

static void draw_table(struct screen *screen, enum top_pane pane, int line, int height)
{
    screen->height[pane] = MAX(height, 1);
    if (height < 1)
        return;
    const struct top_table *table = &screen->model->tables[pane];
    size_t rows = (size_t)height, *first = &screen->first_row[pane];
    *first = MIN(MIN(*first, table->cursor), table->rows.len - MIN(table->rows.len, rows));
    if (table->cursor >= *first + rows)
        *first = table->cursor + 1 - rows;

    draw_headings(screen->model, pane, line++);
    for (size_t i = *first; i < MIN(table->rows.len, *first + rows); i++)
        draw_row(screen->model, pane, i, line++);
    if (!table->rows.len)
        put_line(line, A_DIM, table->whole ? "  Nothing matches." : "  No samples.");
}

static void draw_header(const struct top_model *model, const struct screen_status *status)
{
    AUTO(buffer_free) struct buffer text = { 0 };
    buffer_add_text(&text, "hotwalk top");
    if (status->state)
        buffer_printf(&text, " [%s]", status->state);
    const struct profile *profile = model->profile;
    if (profile && profile->duration_ns) {
        int64_t whole = model->tables[PANE_PROCESSES].whole;
        struct measure measure = shown_measure(model);
        if (profile->metrics.items[measure.metric].traits.over_time == OVER_TIME_LAST_STANDS)
            buffer_add_text(&text, "  since the start");
        else
            buffer_printf(&text, "  %s %s", status->since_start ? "all" : "last",
                          units_duration((double)profile->duration_ns).text);
        buffer_printf(&text, ": %s %s", measure_amount(&measure, (double)whole).text, measure.name);
        if (top_measure_is_cpu(&measure))
            buffer_printf(&text, ", %s CPU", time_share(model, whole).text);
        if (profile->counts.lost)
            buffer_printf(&text, ", %" PRIu64 " lost", profile->counts.lost);
        buffer_add_text(&text, sample_counts_spell_missed(&profile->counts).text);
        if (sample_counts_truncated(&profile->counts))
            buffer_printf(&text, ", %" PRIu64 " truncated",
                          sample_counts_truncated(&profile->counts));
        const char *target = profile_fact(profile, "target");
        if (target)
            buffer_printf(&text, "  %s", target);
    }
    put_line(0, A_BOLD, buffer_text(&text));
}

static void draw_scope(const struct top_model *model, int line)
{
    AUTO(buffer_free) struct buffer text = { 0 };
    if (model->complaint)
        buffer_printf(&text, "%s.  ", model->complaint);
    if (model->frames != FRAMES_ALL)
        buffer_printf(&text, "%s frames.  ", frame_choice_title(model->frames));
    if (model->hides_frames)
        buffer_add_text(&text, "Own code; e shows every frame.  ");
    if (model->process)
        buffer_printf(&text, "Only %s.  ", model->process);
    for (size_t i = 0; i < model->callees.len; i++)
        buffer_printf(&text, "%s%s", i ? " <- " : "Callers of ", model->callees.items[i]);
    put_line(line, A_BOLD, buffer_text(&text));
}

static void draw_tables(struct screen *screen)
{
    const struct top_model *model = screen->model;
    const int fixed_lines = 5; /* the header, two lines of headings, the scope and the keys */
    int room = LINES - fixed_lines;
    if (room < 4) {
        draw_table(screen, model->focus, 1, LINES - 3);
        return;
    }
    int most = model->focus == PANE_PROCESSES ? room / 2 : room / 4;
    int processes = (int)MIN(MAX(model->tables[PANE_PROCESSES].rows.len, 1), (size_t)most);
    draw_table(screen, PANE_PROCESSES, 1, processes);
    draw_scope(model, processes + 2);
    draw_table(screen, PANE_FUNCTIONS, processes + 3, room - processes);
}

static const char *keys_line(const struct screen *screen)
{
    if (screen->showing_help)
        return "Any key goes back.";
    return screen->model->callees.len || screen->model->process
               ? "q quit  ? help  p pause  / filter  o sort  s save  Enter callers  Esc back"
               : "q quit  ? help  p pause  / filter  o sort  s save  Enter callers  Tab switch";
}

void screen_draw(struct screen *screen, const struct screen_status *status)
{
    struct top_model *model = screen->model;
    attrset(A_NORMAL);
    erase();
    draw_header(model, status);
    if (screen->showing_help)
        for (int i = 0; i < (int)ARRAY_LEN(help); i++)
            put_line(i + 2, A_NORMAL, help[i]);
    else
        draw_tables(screen);

    AUTO_FREE char *prompt =
        alloc_printf("Filter: %s_", buffer_text(&model->tables[model->focus].filter));
    if (LINES > 1)
        put_line(LINES - 1, A_REVERSE,
                 screen->typing ? prompt
                 : status->note ? status->note
                                : keys_line(screen));
    refresh();
}

static void edit_filter(struct screen *screen, int key)
{
    struct buffer *filter = &screen->model->tables[screen->model->focus].filter;
    screen->typing = key != '\n' && key != -KEY_ENTER && key != KEY_ESCAPE;
    if (key == KEY_ESCAPE || key == KEY_CONTROL_U) {
        filter->len = 0;
    } else if (key == -KEY_BACKSPACE || key == KEY_RUBOUT || key == '\b') {
        while (filter->len && (filter->items[--filter->len] & 0xc0) == 0x80)
            continue;
    } else if (key >= ' ' && filter->len < MAX_FILTER_BYTES) {
        text_encode(filter, (uint32_t)key);
    }
    top_model_refresh(screen->model);
}

static long rows_to_move(const struct screen *screen, int key)
{
    long page = screen->height[screen->model->focus];
    switch (key) {
    case -KEY_UP:
    case 'k':
        return -1;
    case -KEY_DOWN:
    case 'j':
        return 1;
    case -KEY_PPAGE:
        return -page;
    case -KEY_NPAGE:
        return page;
    case -KEY_HOME:
        return -INT_MAX;
    case -KEY_END:
        return INT_MAX;
    default:
        return 0;
    }
}

static void steer(struct screen *screen, int key)
{
    struct top_model *model = screen->model;
    if (rows_to_move(screen, key)) {
        top_model_move(model, rows_to_move(screen, key));
    } else if (key == '\t' || key == -KEY_BTAB) {
        model->focus = (model->focus + 1) % PANE_COUNT;
    } else if (key == '\n' || key == 'c' || key == -KEY_ENTER || key == -KEY_RIGHT) {
        top_model_open(model);
    } else if (key == KEY_ESCAPE || key == -KEY_LEFT || key == -KEY_BACKSPACE) {
        top_model_back(model);
    } else if (key == 'o' || key == '<' || key == '>') {
        model->order = (model->order + (key == '<' ? ORDER_COUNT - 1 : 1)) % ORDER_COUNT;
        top_model_refresh(model);
    } else if (key == 'e') {
        top_model_switch_own(model);
    } else if (key == 'f') {
        top_model_switch_frames(model);
    } else if (key == 'm') {
        top_model_switch_metric(model);
    } else if (key == 'i') {
        model->show_ids = !model->show_ids;
        top_model_refresh(model);
    } else if (key == KEY_CONTROL_L) {
        clearok(curscr, true);
    }
    screen->typing = key == '/';
    screen->showing_help = key == '?' || key == 'h' || key == -KEY_F(1);
}

static enum screen_request request_of(int key)
{
    static const struct {
        char key;
        enum screen_request request;
    } requests[] = { { 'q', SCREEN_QUIT }, { 'p', SCREEN_PAUSE }, { ' ', SCREEN_PAUSE },
                     { 's', SCREEN_SAVE }, { 'w', SCREEN_SAVE },  { 'a', SCREEN_SWITCH_PERIOD },
                     { 'r', SCREEN_CLEAR } };
    for (size_t i = 0; i < ARRAY_LEN(requests); i++)
        if (requests[i].key == key)
            return requests[i].request;
    return SCREEN_REDRAW;
}

enum screen_request screen_read_key(struct screen *screen)
{
    wint_t code;
    int kind = get_wch(&code);
    if (kind == ERR)
        return SCREEN_NO_KEY;
    /* The codes of ncurses's function keys overlap Unicode, so in this file they are negative. */
    int key = kind == KEY_CODE_YES ? -(int)code : (int)code;
    if (key == -KEY_RESIZE)
        return SCREEN_REDRAW;
    if (screen->showing_help) {
        screen->showing_help = false;
    } else if (screen->typing) {
        edit_filter(screen, key);
    } else {
        steer(screen, key);
        return request_of(key);
    }
    return SCREEN_REDRAW;
}
