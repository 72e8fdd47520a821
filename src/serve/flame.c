/* Gathers a range of time from the folder, the recent windows and the open one into a page. */
#include "serve/flame.h"

#include <stdatomic.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "annotate/page_source.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/identity.h"
#include "profile/grouping.h"
#include "profile/moment.h"
#include "serve/narrowing.h"
#include "serve/page_request.h"
#include "serve/range_diff.h"
#include "serve/worker.h"
#include "view/comparison.h"

enum {
    MAX_WAITING = 8,
    MAX_PROFILE_BYTES = 6 << 20, /* drawing it takes about three times as much */
    MAX_READING_SECONDS = 60,
};

/* A fact that the page shows in place of an empty graph. */
#define FACT_NO_SAMPLES "no_samples"

struct flame {
    const struct recent_windows *recent;
    const char *folder;
    const struct identity *user;
    struct worker *worker;
    atomic_bool closing;
    uint64_t folded;
    const vec_text *groups;
    struct source_finder sources; /* without a root if pages get none; used by the worker */
    LIST_HEAD(, drawing) drawings;
};

struct drawing {
    LIST_ENTRY(drawing) link;
    struct flame *flame;
    struct exchange *exchange;
    struct page_request request;
    struct recent_windows recent; /* ends with the open window */
    int64_t target_end_ns;
    atomic_bool is_abandoned;

    vec_stretch stored;
    struct stretch available, ranges[SIDE_COUNT];
    struct narrowing narrowings[SIDE_COUNT];
    int64_t deadline_ns;

    enum status status;
    struct error err;
    const struct format *format;
    struct buffer answer; /* for STATUS_FOUND, the address */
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
    source_finder_free(&flame->sources);
    free(flame);
}

int flame_show_source(struct flame *flame, const vec_text *dirs, struct error *err)
{
    struct source_finder *sources = &flame->sources;
    sources->is_for_others = sources->is_served = true;
    vec_for_each(dir, dirs)
        if (local_files_add_dir(&sources->files, *dir, err) < 0)
            return error_prefix(err, "--source-dir");
    /* Roots are shared with the recorder, so only this thread may open one. */
    sources->files.root = root_of_self();
    return sources->files.root ? 0 : error_from_errno(err, "cannot open /");
}

static void list_windows(struct drawing *drawing, bool may_read_folder)
{
    const struct recent_windows *recent = &drawing->recent;
    drawing->available =
        (struct stretch){ recent->windows.items[0]->stretch.from_ns,
                          recent->windows.items[recent->windows.len - 1]->stretch.to_ns };
    /* Whatever has befallen the folder, what is in memory can be shown. */
    if (may_read_folder)
        windows_list(drawing->flame->folder, &drawing->stored, &drawing->err);
    if (drawing->stored.len)
        drawing->available.from_ns =
            MIN(drawing->available.from_ns, drawing->stored.items[0].from_ns);
}

static int read_ranges(struct drawing *drawing)
{
    const struct page_request *request = &drawing->request;
    int64_t origin_ns = drawing->available.from_ns;
    if (stretch_parse(request->range.from, request->range.to, origin_ns, &drawing->ranges[SIDE_NEW],
                      &drawing->err) < 0)
        return -1;
    if (stretch_parse(request->base.from, request->base.to, origin_ns, &drawing->ranges[SIDE_BASE],
                      &drawing->err) < 0)
        return error_prefix(&drawing->err, "the base");
    return 0;
}

/* A browser is sent on to an address with fixed times, so that a copy of it shows the same. */
static bool redirect(struct drawing *drawing)
{
    struct stretch fixed[SIDE_COUNT];
    for_each_side(side) {
        fixed[side] =
            (struct stretch){ MAX(drawing->ranges[side].from_ns, drawing->available.from_ns),
                              MIN(drawing->ranges[side].to_ns, drawing->available.to_ns) };
        if (fixed[side].to_ns - fixed[side].from_ns < NS_PER_MS)
            return false;
    }
    buffer_add_text(&drawing->answer, "flame");
    page_request_spell_fixed(&drawing->request, fixed[SIDE_NEW], fixed[SIDE_BASE],
                             &drawing->answer);
    return true;
}

static int check_progress(struct drawing *drawing)
{
    if (drawing->flame->closing || drawing->is_abandoned)
        return error_set(&drawing->err, "the page was given up; try again later");
    if (clock_monotonic_ns() > drawing->deadline_ns)
        return error_set(&drawing->err,
                         "the range takes over %d seconds to read; narrow it, or run "
                         "'hotwalk report' on the folder",
                         MAX_READING_SECONDS);
    return 0;
}

/* Sets the status that goes with an error. */
static struct profile *gather(struct drawing *drawing, enum side side)
{
    struct narrowing *narrowing = &drawing->narrowings[side];
    narrowing->shaping = &drawing->request.shaping;
    bool compares = page_request_compares(&drawing->request);
    AUTO(window_sum_free)
    struct window_sum sum = { drawing->ranges[side], MAX_PROFILE_BYTES, narrowing_apply, narrowing,
                              .bounded.detail = compares ? DETAIL_NO_TIMES : DETAIL_ALL };
    drawing->status = STATUS_UNAVAILABLE;
    vec_for_each(window, &drawing->stored) {
        if (window->from_ns >= drawing->recent.windows.items[0]->stretch.from_ns)
            break;
        if (stretch_overlaps(*window, sum.range) && check_progress(drawing) < 0)
            return NULL;
        window_sum_add_file(&sum, drawing->flame->folder, *window);
    }
    vec_for_each(window, &drawing->recent.windows) {
        if (!stretch_overlaps((*window)->stretch, sum.range))
            continue;
        if (check_progress(drawing) < 0)
            return NULL;
        window_sum_add_bytes(&sum, (*window)->pprof.items, (*window)->pprof.len, "a window");
    }

    drawing->status = STATUS_NOT_FOUND;
    struct profile *profile = window_sum_finish(&sum, drawing->available, &drawing->err);
    drawing->folded += sum.bounded.folded;
    if (!profile && narrowing->lacked_metric) {
        drawing->status = STATUS_BAD_REQUEST;
        drawing->err = narrowing->fault;
    }
    if (profile && !compares && !profile->has_timeline)
        profile_add_notice(profile, "to bound memory, the times of samples are left out; choose a "
                                    "shorter time");
    return profile;
}

static bool has_conditions(const struct shaping *shaping)
{
    return shaping->filters.len || shaping->excludes.len || shaping->wheres.len;
}

static void explain_emptiness(const struct drawing *drawing, const struct profile *profile,
                              struct buffer *cause)
{
    const struct shaping *shaping = &drawing->request.shaping;
    const struct narrowing *narrowing = &drawing->narrowings[SIDE_NEW];
    if (narrowing->had_samples && !narrowing->was_understood) {
        buffer_printf(cause, "Nothing matches %s.", narrowing->fault.message);
    } else if (narrowing->had_samples && has_conditions(shaping)) {
        const struct {
            const char *name;
            const vec_text *values;
        } lists[] = { { "where", &shaping->wheres },
                      { "filter", &shaping->filters },
                      { "exclude", &shaping->excludes } };
        buffer_add_text(cause, "This range has samples, but none passes");
        for (size_t i = 0; i < ARRAY_LEN(lists); i++)
            vec_for_each(value, lists[i].values)
                buffer_printf(cause, " %s=%s", lists[i].name, *value);
        buffer_add_char(cause, '.');
    } else if (profile->counts.lost) {
        buffer_add_text(cause,
                        "Every sample of this range was lost. Raise --ring-size, or lower -F.");
    } else if (drawing->target_end_ns && drawing->ranges[SIDE_NEW].to_ns > drawing->target_end_ns) {
        buffer_add_text(cause, "The target has ended, at ");
        moment_spell(drawing->target_end_ns, cause);
        buffer_add_text(cause, ". Choose an earlier range.");
    } else {
        buffer_add_text(cause, "The target did nothing in this range that its modes record. "
                               "--mode wall also shows where it waits.");
    }
}

/* What is left to do once the windows are narrowed. It borrows its lists. */
static struct shaping late_shaping(const struct drawing *drawing, enum side side)
{
    struct shaping shaping = drawing->request.shaping;
    shaping.wheres = drawing->narrowings[side].late;
    return shaping;
}

static bool leaves_samples(const struct profile *profile, const struct shaping *shaping)
{
    if (!has_conditions(shaping))
        return profile_sample_count(profile) > 0;
    struct error reported_later;
    AUTO(profile_freep) struct profile *shaped = profile_shape(profile, shaping, &reported_later);
    return !shaped || profile_sample_count(shaped) > 0;
}

static bool is_page(const struct drawing *drawing)
{
    return strcmp(drawing->request.format, "html") == 0;
}

/* No file is shown that has changed since the earlier range began. */
static int add_source(struct drawing *drawing, struct page_profiles profiles,
                      const struct shaping *shaping)
{
    struct source_finder *sources = &drawing->flame->sources;
    if (!sources->files.root || !is_page(drawing))
        return 0;
    sources->recorded_unix_ns = page_profiles_start_unix_ns(profiles);
    int result = page_source_add(&drawing->answer, profiles, shaping, sources,
                                 &(struct page_source_outcome){ 0 }, &drawing->err);
    source_finder_forget(sources);
    return result;
}

static int draw_range(struct drawing *drawing)
{
    AUTO(profile_freep) struct profile *profile = gather(drawing, SIDE_NEW);
    if (!profile)
        return -1;
    const struct shaping shaping = late_shaping(drawing, SIDE_NEW);
    struct error ungrouped;
    if (!leaves_samples(profile, &shaping)) {
        AUTO(buffer_free) struct buffer cause = { 0 };
        explain_emptiness(drawing, profile, &cause);
        profile_set_fact(profile, FACT_NO_SAMPLES, buffer_text(&cause));
    } else if (grouping_check_occurrence(&shaping.groups, (const struct profile *[]){ profile }, 1,
                                         &ungrouped) < 0) {
        profile_add_notice(profile, ungrouped.message);
    }
    drawing->status = STATUS_BAD_REQUEST;
    if (format_render(drawing->format, profile, &shaping, &drawing->answer, &drawing->err) < 0)
        return -1;
    return add_source(drawing, (struct page_profiles){ profile }, &shaping);
}

static int draw_comparison(struct drawing *drawing)
{
    AUTO(profile_freep) struct profile *base = gather(drawing, SIDE_BASE);
    if (!base)
        return error_prefix(&drawing->err, "the base");
    AUTO(profile_freep) struct profile *new = gather(drawing, SIDE_NEW);
    if (!new)
        return -1;
    drawing->status = STATUS_BAD_REQUEST;
    const struct shaping shapings[] = {
        [SIDE_BASE] = late_shaping(drawing, SIDE_BASE), [SIDE_NEW] = late_shaping(drawing, SIDE_NEW)
    };
    struct profile *const profiles[] = { [SIDE_BASE] = base, [SIDE_NEW] = new };
    if (range_diff_render(drawing->format, profiles, shapings, &drawing->answer, &drawing->err) < 0)
        return -1;
    return add_source(drawing, (struct page_profiles){ new, base }, &shapings[SIDE_NEW]);
}

static void draw(void *context)
{
    struct drawing *drawing = context;
    const struct page_request *request = &drawing->request;
    bool compares = page_request_compares(request);
    drawing->deadline_ns = clock_monotonic_ns() + MAX_READING_SECONDS * NS_PER_SECOND;
    drawing->status = STATUS_BAD_REQUEST;
    drawing->format = format_list_find(compares ? &comparison_formats : &profile_formats,
                                       request->format, &drawing->err);
    if (!drawing->format || shaping_check(&request->shaping, &drawing->err) < 0)
        return;
    AUTO(identity_leave) struct identity_scope scope = { 0 };
    list_windows(drawing,
                 drawing->flame->folder && identity_enter(drawing->flame->user, &scope) == 0);
    if (read_ranges(drawing) < 0)
        return;
    if (request->is_from_browser && is_page(drawing) && page_request_slides(request) &&
        redirect(drawing))
        drawing->status = STATUS_FOUND;
    else if ((compares ? draw_comparison : draw_range)(drawing) == 0)
        drawing->status = STATUS_OK;
}

static void drawing_free(struct drawing *drawing)
{
    LIST_REMOVE(drawing, link);
    buffer_free(&drawing->answer);
    recent_windows_free(&drawing->recent);
    vec_free(&drawing->stored);
    for_each_side(side)
        narrowing_free(&drawing->narrowings[side]);
    page_request_free(&drawing->request);
    free(drawing);
}

static void send_download(struct drawing *drawing)
{
    const struct format *format = drawing->format;
    char start[32];
    struct tm calendar;
    time_t seconds =
        MAX(drawing->ranges[SIDE_NEW].from_ns, drawing->available.from_ns) / NS_PER_SECOND;
    strftime(start, sizeof(start), "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &calendar));
    AUTO_FREE char *disposition =
        alloc_printf("attachment; filename=\"profile-%s%s\"", start, format->endings[0] ?: ".txt");
    exchange_add_header(drawing->exchange, "Content-Disposition", disposition);
    exchange_answer(drawing->exchange, format->media_type ?: CONTENT_TEXT, &drawing->answer);
}

static void finish_drawing(void *context, bool ran)
{
    struct drawing *drawing = context;
    drawing->flame->folded += drawing->folded;
    if (!ran)
        exchange_refuse(drawing->exchange, STATUS_UNAVAILABLE,
                        "the server is stopping; try again later");
    else if (drawing->status == STATUS_FOUND)
        exchange_redirect(drawing->exchange, buffer_text(&drawing->answer));
    else if (drawing->status != STATUS_OK)
        exchange_refuse(drawing->exchange, drawing->status, "%s", drawing->err.message);
    else if (is_page(drawing))
        exchange_answer(drawing->exchange, CONTENT_HTML, &drawing->answer);
    else
        send_download(drawing);
    drawing_free(drawing);
}

/* Only a browser's: a script that has closed its sending side may still want its answer. */
static void give_up_abandoned(struct flame *flame)
{
    for (struct drawing *each = LIST_FIRST(&flame->drawings); each; each = LIST_NEXT(each, link))
        if (each->request.is_from_browser && exchange_is_abandoned(each->exchange))
            each->is_abandoned = true;
}

void flame_start(struct flame *flame, struct exchange *exchange, const struct profile *open_window,
                 int64_t target_end_ns)
{
    give_up_abandoned(flame);
    if (worker_backlog(flame->worker) >= MAX_WAITING) {
        exchange_refuse(exchange, STATUS_UNAVAILABLE,
                        "%d pages are being drawn already; try again later", MAX_WAITING);
        return;
    }
    struct drawing *drawing = alloc_one(struct drawing);
    *drawing =
        (struct drawing){ .flame = flame, .exchange = exchange, .target_end_ns = target_end_ns };
    LIST_INSERT_HEAD(&flame->drawings, drawing, link);
    if (page_request_read(&drawing->request, exchange, flame->groups, &drawing->err) < 0) {
        exchange_refuse(exchange, STATUS_BAD_REQUEST, "%s", drawing->err.message);
        drawing_free(drawing);
        return;
    }
    drawing->recent = recent_windows_snapshot(flame->recent, open_window);
    worker_submit(flame->worker, (struct job){ draw, finish_drawing, drawing });
}

uint64_t flame_folded(const struct flame *flame)
{
    return flame->folded;
}
