/* Gathers a range of time from the folder, the recent windows and the open one into a page. */
#include "serve/flame.h"

#include <stdatomic.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/identity.h"
#include "base/number.h"
#include "profile/grouping.h"
#include "serve/worker.h"
#include "view/output_formats.h"

enum {
    MAX_WAITING = 8,
    MAX_PROFILE_BYTES = 4 << 20, /* drawing it takes about three times as much */
    MAX_READING_SECONDS = 60,
    DEFAULT_MINUTES = 15,
    MAX_MINUTES = 366 * 24 * 60,
};

struct flame {
    const struct recent_windows *recent;
    const char *folder;
    const struct identity *user;
    struct worker *worker;
    atomic_bool closing;
    uint64_t folded;
    const vec_text *groups;
};

struct drawing {
    struct flame *flame;
    struct exchange *exchange;
    struct interner texts; /* holds those of the request, which may end before the drawing */
    const char *minutes, *from, *to;
    struct shaping shaping;
    struct recent_windows recent; /* ends with the open window */

    enum status status;
    struct error err;
    struct buffer page;
    uint64_t folded;
};

struct flame *flame_new(struct event_base *base, const struct recent_windows *recent,
                        const char *folder, const vec_text *groups, struct error *err)
{
    struct worker *worker = worker_new(base, err);
    if (!worker)
        return NULL;
    struct flame *flame = alloc_one(struct flame);
    *flame = (struct flame){ recent, folder, identity_of_invoker(), worker, .groups = groups };
    return flame;
}

void flame_free(struct flame *flame)
{
    if (!flame)
        return;
    flame->closing = true;
    worker_free(flame->worker);
    free(flame);
}

static int add_stored(struct drawing *drawing, struct window_sum *sum, const vec_stretch *stored)
{
    int64_t deadline_ns = clock_monotonic_ns() + MAX_READING_SECONDS * NS_PER_SECOND;
    vec_for_each(window, stored) {
        if (window->from_ns >= drawing->recent.windows.items[0]->stretch.from_ns)
            break;
        if (drawing->flame->closing)
            return error_set(&drawing->err, "the server is stopping; try again later");
        if (clock_monotonic_ns() > deadline_ns)
            return error_set(&drawing->err,
                             "the range takes over %d seconds to read; narrow it, or run "
                             "'hotwalk report' on the folder",
                             MAX_READING_SECONDS);
        window_sum_add_file(sum, drawing->flame->folder, *window);
    }
    return 0;
}

/* Sets the status that goes with an error. */
static struct profile *gather(struct drawing *drawing)
{
    const struct flame *flame = drawing->flame;
    AUTO(identity_leave) struct identity_scope scope = { 0 };
    AUTO(vec_release) vec_stretch stored = { 0 };
    /* Whatever has befallen the folder, what is in memory can be shown. */
    if (flame->folder && identity_enter(flame->user, &scope) == 0)
        windows_list(flame->folder, &stored, &drawing->err);

    const struct recent_windows *recent = &drawing->recent;
    struct stretch available = { recent->windows.items[0]->stretch.from_ns,
                                 recent->windows.items[recent->windows.len - 1]->stretch.to_ns };
    if (stored.len)
        available.from_ns = MIN(available.from_ns, stored.items[0].from_ns);
    struct window_sum sum = { .max_bytes = MAX_PROFILE_BYTES };
    drawing->status = STATUS_BAD_REQUEST;
    if (stretch_parse(drawing->from, drawing->to, available.from_ns, &sum.range, &drawing->err) < 0)
        return NULL;

    drawing->status = STATUS_UNAVAILABLE;
    if (add_stored(drawing, &sum, &stored) < 0) {
        bounded_sum_free(&sum.bounded);
        return NULL;
    }
    vec_for_each(window, &recent->windows)
        if (stretch_overlaps((*window)->stretch, sum.range))
            window_sum_add_bytes(&sum, (*window)->pprof.items, (*window)->pprof.len, "a window");
    drawing->folded = sum.bounded.folded;

    drawing->status = STATUS_NOT_FOUND;
    return window_sum_finish(&sum, available, &drawing->err);
}

static void draw(void *context)
{
    struct drawing *drawing = context;
    const struct shaping *shaping = &drawing->shaping;
    drawing->status = STATUS_BAD_REQUEST;
    if (shaping_check(shaping, &drawing->err) < 0)
        return;
    AUTO(profile_freep) struct profile *profile = gather(drawing);
    if (!profile)
        return;
    struct error ungrouped;
    if (grouping_check_occurrence(&shaping->groups, (const struct profile *[]){ profile }, 1,
                                  &ungrouped) < 0)
        profile_add_notice(profile, ungrouped.message);
    const struct format *html = format_named("html", &drawing->err);
    bool drawn = html && format_render(html, profile, shaping, &drawing->page, &drawing->err) == 0;
    drawing->status = drawn ? STATUS_OK : STATUS_BAD_REQUEST;
}

static void drawing_free(struct drawing *drawing)
{
    buffer_free(&drawing->page);
    recent_windows_free(&drawing->recent);
    shaping_free(&drawing->shaping);
    interner_free(&drawing->texts);
    free(drawing);
}

static void finish_drawing(void *context, bool ran)
{
    struct drawing *drawing = context;
    drawing->flame->folded += drawing->folded;
    if (!ran)
        exchange_refuse(drawing->exchange, STATUS_UNAVAILABLE,
                        "the server is stopping; try again later");
    else if (drawing->status == STATUS_OK)
        exchange_answer(drawing->exchange, "text/html; charset=utf-8", &drawing->page);
    else
        exchange_refuse(drawing->exchange, drawing->status, "%s", drawing->err.message);
    drawing_free(drawing);
}

static const char *keep_text(struct drawing *drawing, const char *text)
{
    return interner_bytes(&drawing->texts, interner_add_text(&drawing->texts, text));
}

static int take_parameter(void *context, const char *name, const char *value, struct error *err)
{
    struct drawing *drawing = context;
    value = keep_text(drawing, value);
    if (strcmp(name, "minutes") == 0)
        drawing->minutes = value;
    else if (strcmp(name, "from") == 0)
        drawing->from = value;
    else if (strcmp(name, "to") == 0)
        drawing->to = value;
    else if (strcmp(name, "filter") == 0)
        vec_push(&drawing->shaping.filters, value);
    else if (strcmp(name, "exclude") == 0)
        vec_push(&drawing->shaping.excludes, value);
    else if (strcmp(name, "where") == 0)
        vec_push(&drawing->shaping.wheres, value);
    else if (strcmp(name, "group-by") == 0)
        vec_push(&drawing->shaping.groups, value);
    else
        return error_set(err,
                         "'%.40s' is not a parameter; use minutes, from, to, filter, exclude, "
                         "group-by or where",
                         name);
    return 0;
}

static int read_request(struct drawing *drawing, struct error *err)
{
    if (exchange_visit_parameters(drawing->exchange, take_parameter, drawing, err) < 0)
        return -1;
    if (!drawing->shaping.groups.len)
        vec_append(&drawing->shaping.groups, drawing->flame->groups->items,
                   drawing->flame->groups->len);
    if (drawing->from || drawing->to)
        return drawing->minutes
                   ? error_set(err, "minutes sets a range of its own; leave out from and to")
                   : 0;
    uint64_t minutes = DEFAULT_MINUTES;
    if (drawing->minutes && number_parse_whole(drawing->minutes, 1, MAX_MINUTES, &minutes, err) < 0)
        return error_prefix(err, "minutes");
    AUTO_FREE char *from = alloc_printf("%dm ago", (int)minutes);
    drawing->from = keep_text(drawing, from);
    return 0;
}

void flame_start(struct flame *flame, struct exchange *exchange, const struct profile *open_window)
{
    if (worker_backlog(flame->worker) >= MAX_WAITING) {
        exchange_refuse(exchange, STATUS_UNAVAILABLE,
                        "%d pages are being drawn already; try again later", MAX_WAITING);
        return;
    }
    struct drawing *drawing = alloc_one(struct drawing);
    *drawing = (struct drawing){ .flame = flame, .exchange = exchange };
    if (read_request(drawing, &drawing->err) < 0) {
        exchange_refuse(exchange, STATUS_BAD_REQUEST, "%s", drawing->err.message);
        drawing_free(drawing);
        return;
    }
    vec_for_each(window, &flame->recent->windows)
        recent_windows_add(&drawing->recent, *window);
    struct packed_window *open = packed_window_new(open_window);
    recent_windows_add(&drawing->recent, open);
    packed_window_unref(open);
    worker_submit(flame->worker, (struct job){ draw, finish_drawing, drawing });
}

uint64_t flame_folded(const struct flame *flame)
{
    return flame->folded;
}
