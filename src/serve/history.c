/* Hands requests, and the upkeep of the index, to the one thread that uses the catalogue. */
#include "serve/history.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/identity.h"
#include "base/number.h"
#include "profile/moment.h"
#include "profile/selection.h"
#include "serve/catalogue.h"
#include "serve/worker.h"
#include "serve/workload.h"

enum {
    MAX_WAITING = 16,
    DEFAULT_BARS = 400,
    MAX_BARS = 1000,
};

/* For reading windows that the index lacks. What is left is reported as unread. */
#define REQUEST_BUDGET_NS (600 * NS_PER_MS)
#define UPKEEP_BUDGET_NS (200 * NS_PER_MS)
#define UPKEEP_INTERVAL_NS (60 * NS_PER_SECOND)
/* A list of the folder goes stale only as windows are deleted, or added by hand. */
#define REQUEST_LIST_AGE_NS (30 * NS_PER_SECOND)
#define UPKEEP_LIST_AGE_NS (3600 * NS_PER_SECOND)

struct history {
    const struct recent_windows *recent;
    const struct identity *user;
    struct catalogue catalogue; /* used by the worker alone */
    struct worker *worker;
    struct event *upkeep_timer;
    struct recent_windows upkeep_recent;
    bool has_work_left;
};

struct inquiry {
    struct history *history;
    struct exchange *exchange;
    struct interner texts; /* holds those of the request */
    const char *from, *to, *trouble, *host, *target;
    struct chart_options options;
    struct recent_windows recent;
    struct stretch open_stretch;
    struct hour_index open_index;

    bool has_failed;
    struct error err;
    struct buffer answer;
};

static void keep_up(void *context)
{
    struct history *history = context;
    AUTO(identity_leave) struct identity_scope scope = { 0 };
    history->has_work_left = false;
    if (identity_enter(history->user, &scope) < 0)
        return;
    catalogue_update(&history->catalogue, &history->upkeep_recent, UPKEEP_LIST_AGE_NS);
    history->has_work_left =
        catalogue_catch_up(&history->catalogue, &history->upkeep_recent, UPKEEP_BUDGET_NS);
}

/* A folder without an index is read with pauses, so that it takes at most half of a core. */
static void finish_upkeep(void *context, bool ran)
{
    struct history *history = context;
    recent_windows_free(&history->upkeep_recent);
    loop_schedule(history->upkeep_timer,
                  history->has_work_left ? UPKEEP_BUDGET_NS : UPKEEP_INTERVAL_NS);
}

static void on_upkeep_due(evutil_socket_t fd, short what, void *context)
{
    struct history *history = context;
    history->upkeep_recent = recent_windows_snapshot(history->recent, NULL);
    worker_submit(history->worker, (struct job){ keep_up, finish_upkeep, history });
}

struct history *history_new(struct event_base *base, const struct recent_windows *recent,
                            const char *folder, struct error *err)
{
    struct worker *worker = worker_new(base, err);
    if (!worker)
        return NULL;
    struct history *history = alloc_one(struct history);
    *history =
        (struct history){ recent, folder ? identity_of_invoker() : NULL, { folder }, worker };
    history->upkeep_timer = evtimer_new(base, on_upkeep_due, history);
    loop_schedule(history->upkeep_timer, 0);
    return history;
}

void history_free(struct history *history)
{
    if (!history)
        return;
    worker_free(history->worker);
    event_free(history->upkeep_timer);
    catalogue_free(&history->catalogue);
    free(history);
}

static void add_chart(struct inquiry *inquiry, struct json *json)
{
    struct catalogue *catalogue = &inquiry->history->catalogue;
    struct stretch range = inquiry->options.range;
    const struct stretch *all = catalogue->windows.items;
    size_t first = 0, end = catalogue->windows.len;
    while (first < end && all[first].to_ns <= range.from_ns)
        first++;
    while (end > first && all[end - 1].from_ns >= range.to_ns)
        end--;
    AUTO(vec_release) vec_stretch windows = { 0 };
    for (size_t i = first; i < end; i++)
        vec_push(&windows, all[i]);
    bool has_open = stretch_overlaps(inquiry->open_stretch, range);
    if (has_open)
        vec_push(&windows, inquiry->open_stretch);

    AUTO(chart_freep)
    struct chart *chart = chart_new(&inquiry->options, windows.items, windows.len);
    if (has_open) {
        chart_begin_index(chart, &inquiry->open_index);
        chart_add(chart, windows.len - 1, inquiry->open_index.entries.items);
    }
    catalogue_fill_chart(catalogue, &inquiry->recent, first, end, REQUEST_BUDGET_NS, chart);
    chart_add_json(chart, json);
}

static int write_answer(struct inquiry *inquiry, struct error *err)
{
    struct catalogue *catalogue = &inquiry->history->catalogue;
    AUTO(identity_leave) struct identity_scope scope = { 0 };
    if (identity_enter(inquiry->history->user, &scope) < 0)
        return error_from_errno(err, "cannot act as the user who ran sudo");
    catalogue_update(catalogue, &inquiry->recent, REQUEST_LIST_AGE_NS);
    struct stretch available = inquiry->open_stretch, *range = &inquiry->options.range;
    if (catalogue->windows.len)
        available.from_ns = MIN(available.from_ns, catalogue->windows.items[0].from_ns);
    if (stretch_parse(inquiry->from, inquiry->to, available.from_ns, range, err) < 0)
        return -1;
    /* The last hour of a server that began a minute ago is that minute. */
    if (!inquiry->to)
        *range = (struct stretch){ MIN(MAX(range->from_ns, available.from_ns),
                                       available.to_ns - NS_PER_MS),
                                   available.to_ns };
    range->from_ns = MAX(range->from_ns, 0);
    range->to_ns = MAX(range->to_ns, range->from_ns + NS_PER_MS);

    struct json json = json_onto(&inquiry->answer);
    json_open_object(&json);
    json_add_text(json_key(&json, "host"), inquiry->host);
    json_add_text(json_key(&json, "target"), inquiry->target);
    json_add_text(json_key(&json, "trouble"), inquiry->trouble ?: "");
    json_add_int(json_key(&json, "zoneMinutes"), moment_zone_minutes(range->to_ns));
    chart_add_stretch_json(available, json_key(&json, "available"));
    add_chart(inquiry, &json);
    json_close_object(&json);
    return 0;
}

static void answer(void *context)
{
    struct inquiry *inquiry = context;
    inquiry->has_failed = write_answer(inquiry, &inquiry->err) < 0;
}

static void finish_answering(void *context, bool ran)
{
    AUTO_FREE struct inquiry *inquiry = context;
    if (inquiry->has_failed)
        exchange_refuse(inquiry->exchange, STATUS_BAD_REQUEST, "%s", inquiry->err.message);
    else if (ran)
        exchange_answer(inquiry->exchange, "application/json", &inquiry->answer);
    else
        exchange_refuse(inquiry->exchange, STATUS_UNAVAILABLE,
                        "the server is stopping; try again later");
    buffer_free(&inquiry->answer);
    hour_index_free(&inquiry->open_index);
    recent_windows_free(&inquiry->recent);
    vec_free(&inquiry->options.wheres);
    interner_free(&inquiry->texts);
}

static const char *keep_text(struct inquiry *inquiry, const char *text)
{
    return interner_bytes(&inquiry->texts, interner_add_text(&inquiry->texts, text ?: ""));
}

static int take_parameter(void *context, const char *name, const char *value, struct error *err)
{
    struct inquiry *inquiry = context;
    uint64_t bars;
    value = keep_text(inquiry, value);
    if (strcmp(name, "from") == 0)
        inquiry->from = value;
    else if (strcmp(name, "to") == 0)
        inquiry->to = value;
    else if (strcmp(name, "where") == 0)
        vec_push(&inquiry->options.wheres, value);
    else if (strcmp(name, "by") == 0)
        inquiry->options.by = value;
    else if (strcmp(name, "bars") != 0)
        return error_set(err, "'%.40s' is not a parameter; use from, to, where, by or bars", name);
    else if (number_parse_whole(value, 1, MAX_BARS, &bars, err) < 0)
        return error_prefix(err, "bars");
    else
        inquiry->options.most_bars = bars;
    return 0;
}

void history_start(struct history *history, struct exchange *exchange,
                   const struct profile *open_window, const char *trouble)
{
    if (worker_backlog(history->worker) >= MAX_WAITING) {
        exchange_refuse(exchange, STATUS_UNAVAILABLE,
                        "%d histories are being drawn already; try again later", MAX_WAITING);
        return;
    }
    struct inquiry *inquiry = alloc_one(struct inquiry);
    *inquiry = (struct inquiry){ history, exchange, .trouble = trouble,
                                 .options = { .most_bars = DEFAULT_BARS, .by = LABEL_SERVICE } };
    if (exchange_visit_parameters(exchange, take_parameter, inquiry, &inquiry->err) < 0 ||
        selection_check(&(struct shaping){ .wheres = inquiry->options.wheres }, &inquiry->err) <
            0) {
        inquiry->has_failed = true;
        finish_answering(inquiry, false);
        return;
    }
    inquiry->host = keep_text(inquiry, profile_fact(open_window, "host"));
    inquiry->target = keep_text(inquiry, profile_fact(open_window, "target"));
    inquiry->recent = recent_windows_snapshot(history->recent, NULL);
    inquiry->open_stretch = window_stretch(open_window);
    hour_index_add(&inquiry->open_index, inquiry->open_stretch, open_window);
    worker_submit(history->worker, (struct job){ answer, finish_answering, inquiry });
}
