/*
 * Spans are asynchronous events, since those of concurrent tasks overlap on one thread without
 * nesting. Markers are instant events, and levels counters.
 */
#include "formats/trace_events.h"

#include <sys/param.h>

#include "base/number.h"
#include "profile/levels.h"
#include "profile/spans.h"

/* DevTools shows this category on its track of timings, and no other asynchronous events. */
#define TIMING_CATEGORY "blink.user_timing"

enum {
    SPARE_IDS = 1 << 22, /* no task of Linux has an id this high */
};

static int64_t id_or_spare(const char *text, size_t spare)
{
    struct error ignored;
    uint64_t id;
    return text && number_parse_whole(text, 0, INT32_MAX, &id, &ignored) == 0
               ? (int64_t)id
               : SPARE_IDS + (int64_t)spare;
}

struct task_ids trace_task_ids(const char *pid, const char *tid, size_t spare)
{
    return (struct task_ids){ id_or_spare(pid, 0), id_or_spare(tid, spare) };
}

void trace_open_event(struct json *json, const char *phase, const char *name, struct task_ids ids)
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
    trace_open_event(json, "M", kind, ids);
    json_add_text(json_key(json, "cat"), "__metadata");
    json_add_int(json_key(json, "ts"), 0);
    json_open_object(json_key(json, "args"));
    json_add_text(json_key(json, "name"), name);
    json_close_object(json);
    json_close_object(json);
}

void trace_add_task_names(struct json *json, const char *process, const char *thread,
                          struct task_ids ids)
{
    add_task_name(json, "process_name", process, ids);
    add_task_name(json, "thread_name", thread, ids);
}

struct writer {
    struct json *json;
    const struct profile *profile;
    struct map named_tasks;
};

static void writer_free(struct writer *writer)
{
    map_free(&writer->named_tasks);
}

/* A task may have events and no samples, so it is named here too. */
static void open_timed_event(struct writer *writer, const char *phase, const char *name,
                             uint32_t labels, int64_t time_ns)
{
    const struct profile *profile = writer->profile;
    const char *pid = profile_label(profile, labels, LABEL_PID);
    struct task_ids ids = trace_task_ids(pid, profile_label(profile, labels, LABEL_TID) ?: pid, 0);
    bool is_new;
    map_insert(&writer->named_tasks, (uint64_t)ids.pid << 32 | (uint64_t)ids.tid, &is_new);
    if (is_new)
        trace_add_task_names(writer->json, profile_label(profile, labels, LABEL_PROCESS),
                             profile_label(profile, labels, LABEL_THREAD), ids);
    trace_open_event(writer->json, phase, name, ids);
    /* Viewers drop what lies before the start. */
    json_add_fixed(json_key(writer->json, "ts"), MAX(time_ns, 0), TRACE_US_DECIMALS);
}

/* The labels that say who it was are left to the track. */
static void add_arguments(const struct writer *writer, uint32_t labels, uint32_t attributes)
{
    const struct profile *profile = writer->profile;
    for (int i = 0; i < 2; i++) {
        struct label_set set = profile_label_set(profile, i ? attributes : labels);
        for (const struct label *label = set.labels; label < set.labels + set.len; label++) {
            const char *key = profile_string(profile, label->key);
            if (i || (!label_key_of(key)->name && !profile_label(profile, attributes, key)))
                json_add_text(json_key(writer->json, key), profile_string(profile, label->value));
        }
    }
}

/* The events of one id must nest, and siblings need not, so each span has an id of its own. */
static void add_span_edge(struct writer *writer, const struct span *span, bool is_start)
{
    struct json *json = writer->json;
    open_timed_event(writer, is_start ? "b" : "e", span_name(writer->profile, span), span->labels,
                     is_start ? span->start_ns : span->end_ns);
    json_add_text(json_key(json, "cat"), TIMING_CATEGORY);
    char id[24];
    snprintf(id, sizeof(id), "0x%tx", 1 + span - writer->profile->events.spans.items);
    json_open_object(json_key(json, "id2"));
    json_add_text(json_key(json, "local"), id);
    json_close_object(json);
    json_open_object(json_key(json, "args"));
    if (is_start) {
        add_arguments(writer, span->labels, span->attributes);
        json_add_int(json_key(json, LABEL_SPAN_NUMBER), (int64_t)span->number);
        if (span->parent)
            json_add_int(json_key(json, "parent_span_number"), (int64_t)span->parent);
        if (span->is_unfinished)
            json_add_bool(json_key(json, "unfinished"), true);
    }
    json_close_object(json);
    json_close_object(json);
}

static void add_marker(struct writer *writer, const struct marker *marker)
{
    struct json *json = writer->json;
    open_timed_event(writer, "I", profile_string(writer->profile, marker->name), marker->labels,
                     marker->time_ns);
    json_add_text(json_key(json, "cat"), TIMING_CATEGORY);
    json_add_text(json_key(json, "s"), "t");
    json_open_object(json_key(json, "args"));
    add_arguments(writer, marker->labels, marker->attributes);
    json_close_object(json);
    json_close_object(json);
}

static void add_level(struct writer *writer, const struct level *level)
{
    struct json *json = writer->json;
    open_timed_event(writer, "C", profile_string(writer->profile, level->name), level->labels,
                     level->time_ns);
    json_add_text(json_key(json, "cat"), "level");
    json_open_object(json_key(json, "args"));
    json_add_int(json_key(json, profile_string(writer->profile, level->unit)), level->value);
    json_close_object(json);
    json_close_object(json);
}

void trace_add_events(struct json *json, const struct profile *profile)
{
    AUTO(writer_free) struct writer writer = { json, profile };
    vec_for_each(span, &profile->events.spans) {
        add_span_edge(&writer, span, true);
        add_span_edge(&writer, span, false);
    }
    vec_for_each(marker, &profile->events.markers)
        add_marker(&writer, marker);
    AUTO(vec_release) vec_level levels = { 0 };
    vec_append(&levels, profile->events.levels.items, profile->events.levels.len);
    levels_sort(&levels);
    vec_for_each(level, &levels)
        add_level(&writer, level);
}
