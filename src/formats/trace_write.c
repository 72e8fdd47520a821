/* Writes Chrome's trace events, which Perfetto opens: a track of nested calls for each thread. */
#include "base/version.h"
#include "formats/format.h"
#include "formats/trace_events.h"
#include "profile/timeline.h"

static void add_call(struct json *json, const struct display *display,
                     const struct timed_call *call, struct task_ids ids)
{
    const struct name *name = display_name(display, call->name);
    trace_open_event(json, "X", name->text, ids);
    json_add_text(json_key(json, "cat"), language_of(name->frame->kind)->name);
    json_add_fixed(json_key(json, "ts"), call->start_ns, TRACE_US_DECIMALS);
    json_add_fixed(json_key(json, "dur"), call->end_ns - call->start_ns, TRACE_US_DECIMALS);
    if (display->measure.quantity != QUANTITY_TIME) {
        json_open_object(json_key(json, "args"));
        json_add_fixed(json_key(json, display->measure.name), call->value,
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
    int64_t summed_spans = 0;
    vec_for_each(sum, &profile->events.span_sums)
        summed_spans = value_add(summed_spans, sum->count);
    if (summed_spans || profile->events.lost_spans)
        json_add_int(json_key(json, "missingSpans"),
                     value_add(summed_spans, profile->events.lost_spans));
    if (profile->events.dropped_markers)
        json_add_int(json_key(json, "missingMarkers"), profile->events.dropped_markers);
    json_open_object(json_key(json, "facts"));
    vec_for_each(fact, &profile->facts)
        json_add_text(json_key(json, profile_string(profile, fact->key)),
                      profile_string(profile, fact->value));
    json_close_object(json);
    json_close_object(json);
}

int trace_write(struct display *display, struct buffer *out, struct error *err)
{
    if (!display->profile->has_timeline && events_are_empty(&display->profile->events))
        return error_set(err, "a trace needs the time of each sample, which this profile lacks; "
                              "record with --timeline, or choose another format");
    AUTO(timeline_free) struct timeline timeline = { 0 };
    AUTO(call_finder_free) struct call_finder finder = { 0 };
    if (call_finder_init(&finder, display, err) < 0)
        return -1;
    timeline_build(&timeline, display);

    struct json json = json_onto(out);
    json_open_object(&json);
    json_open_array(json_key(&json, "traceEvents"));
    vec_for_each(track, &timeline.tracks) {
        struct task_ids ids =
            trace_task_ids(track->pid, track->tid, (size_t)(track - timeline.tracks.items));
        trace_add_task_names(&json, track->process, track->thread, ids);
        call_finder_run(&finder, &timeline, track, false);
        vec_for_each(call, &finder.calls)
            if (call->is_kept)
                add_call(&json, display, call, ids);
    }
    trace_add_events(&json, display->profile);
    json_close_array(&json);
    add_description(&json, display);
    json_close_object(&json);
    buffer_add_char(out, '\n');
    return 0;
}
