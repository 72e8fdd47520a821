/* Writes Chrome's trace events, which Perfetto opens: a track of nested spans for each thread. */
#include "base/json.h"
#include "base/number.h"
#include "base/version.h"
#include "formats/format.h"
#include "profile/timeline.h"

enum {
    US_DECIMALS = 3,     /* nanoseconds are written as microseconds */
    SPARE_IDS = 1 << 22, /* no task of Linux has an id this high */
};

struct task_ids {
    int64_t pid, tid;
};

static int64_t id_or_spare(const char *text, size_t spare)
{
    struct error ignored;
    uint64_t id;
    return text && number_parse_whole(text, 0, INT32_MAX, &id, &ignored) == 0
               ? (int64_t)id
               : SPARE_IDS + (int64_t)spare;
}

static void open_event(struct json *json, const char *phase, const char *name, struct task_ids ids)
{
    json_open_object(json);
    json_add_text(json_key(json, "ph"), phase);
    json_add_text(json_key(json, "name"), name);
    json_add_int(json_key(json, "pid"), ids.pid);
    json_add_int(json_key(json, "tid"), ids.tid);
}

static void add_task_name(struct json *json, const char *kind, const char *name,
                          struct task_ids ids)
{
    if (!name)
        return;
    open_event(json, "M", kind, ids);
    json_add_text(json_key(json, "cat"), "__metadata");
    json_add_int(json_key(json, "ts"), 0);
    json_open_object(json_key(json, "args"));
    json_add_text(json_key(json, "name"), name);
    json_close_object(json);
    json_close_object(json);
}

static void add_span(struct json *json, const struct display *display, const struct call_span *span,
                     struct task_ids ids)
{
    const struct name *name = display_name(display, span->name);
    open_event(json, "X", name->text, ids);
    json_add_text(json_key(json, "cat"), language_of(name->frame->kind)->name);
    json_add_fixed(json_key(json, "ts"), span->start_ns, US_DECIMALS);
    json_add_fixed(json_key(json, "dur"), span->end_ns - span->start_ns, US_DECIMALS);
    if (display->measure.quantity != QUANTITY_TIME) {
        json_open_object(json_key(json, "args"));
        json_add_fixed(json_key(json, display->measure.name), span->value,
                       display->measure.decimals);
        json_close_object(json);
    }
    json_close_object(json);
}

static void add_description(struct json *json, const struct display *display)
{
    const struct profile *profile = display->profile;
    json_add_text(json_key(json, "displayTimeUnit"), "ms");
    json_open_object(json_key(json, "otherData"));
    json_add_text(json_key(json, "exporter"), "hotwalk " HOTWALK_VERSION);
    json_add_text(json_key(json, "metric"), display->measure.name);
    json_open_object(json_key(json, "facts"));
    vec_for_each(fact, &profile->facts)
        json_add_text(json_key(json, profile_string(profile, fact->key)),
                      profile_string(profile, fact->value));
    json_close_object(json);
    json_close_object(json);
}

int trace_write(struct display *display, struct buffer *out, struct error *err)
{
    if (!display->profile->has_timeline)
        return error_set(err, "a trace needs the time of each sample, which this profile lacks; "
                              "record with --timeline, or choose another format");
    AUTO(timeline_free) struct timeline timeline = { 0 };
    AUTO(span_finder_free) struct span_finder finder = { 0 };
    if (span_finder_init(&finder, display, err) < 0)
        return -1;
    timeline_build(&timeline, display);

    struct json json = json_onto(out);
    json_open_object(&json);
    json_open_array(json_key(&json, "traceEvents"));
    vec_for_each(track, &timeline.tracks) {
        struct task_ids ids = { id_or_spare(track->pid, 0),
                                id_or_spare(track->tid, (size_t)(track - timeline.tracks.items)) };
        add_task_name(&json, "process_name", track->process, ids);
        add_task_name(&json, "thread_name", track->thread, ids);
        span_finder_run(&finder, &timeline, track, false);
        vec_for_each(span, &finder.spans)
            if (span->is_kept)
                add_span(&json, display, span, ids);
    }
    json_close_array(&json);
    add_description(&json, display);
    json_close_object(&json);
    buffer_add_char(out, '\n');
    return 0;
}
