/* Reads the CPU profiles in Chrome's trace events, where each comes in chunks. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "formats/readers.h"

/* Put together as a .cpuprofile. */
struct sampled_thread {
    json_t *json;
    int64_t pid, tid;
    bool has_start;
    double start_us, end_us;
};

struct trace {
    struct profile_builder *builder;
    struct json_document *document;
    struct interner keys; /* a process and a profile's id; in the order of `threads` */
    VEC(struct sampled_thread) threads;
    json_t *names; /* of processes and threads, by their ids */
    size_t cost;
};

static void trace_free(struct trace *trace)
{
    interner_free(&trace->keys);
    vec_for_each(thread, &trace->threads)
        json_decref(thread->json);
    vec_free(&trace->threads);
    json_decref(trace->names);
}

/* The chunks come from the sampler's own thread, so only the process and the id tie them. */
static struct sampled_thread *thread_of(struct trace *trace, const json_t *event, bool is_whole)
{
    int64_t pid = member_whole_or_zero(event, "pid");
    const json_t *id = json_object_get(event, "id") ?: json_object_get(event, "id2");
    AUTO_FREE char *id_text = id ? json_dumps(id, JSON_ENCODE_ANY) : NULL;
    AUTO_FREE char *key = is_whole ? alloc_printf("whole %zu", trace->threads.len)
                                   : alloc_printf("%" PRId64 " %s", pid, id_text ?: "");
    uint32_t index = interner_add_text(&trace->keys, key);
    if (index == trace->threads.len) {
        vec_push(&trace->threads,
                 { json_pack("{s[]s[]s[]}", "nodes", "samples", "timeDeltas"), pid });
        trace->cost += 4096;
    }
    return &trace->threads.items[index];
}

static void extend(struct sampled_thread *thread, const json_t *from, const char *key)
{
    json_array_extend(json_object_get(thread->json, key), json_object_get(from, key));
}

static void add_chunk(struct sampled_thread *thread, const json_t *profile, const json_t *times)
{
    extend(thread, profile, "nodes");
    extend(thread, profile, "samples");
    extend(thread, times, "timeDeltas");
    if (json_is_number(json_object_get(times, "endTime")))
        thread->end_us = json_number_value(json_object_get(times, "endTime"));
}

static void start_thread(struct sampled_thread *thread, const json_t *event, const json_t *start)
{
    thread->has_start = true;
    thread->tid = member_whole_or_zero(event, "tid");
    thread->start_us = json_number_value(start);
}

static char *name_key(int64_t pid, int64_t tid, bool is_thread)
{
    return alloc_printf("%" PRId64 " %" PRId64, pid, is_thread ? tid : -1);
}

/* Returns whether anything of it is kept. */
static bool read_event(struct trace *trace, const json_t *event)
{
    const char *name = member_text(event, "name");
    const json_t *args = json_object_get(event, "args"), *data = json_object_get(args, "data");
    const json_t *profile = json_object_get(data, "cpuProfile");
    bool names_thread = strcmp(name, "thread_name") == 0;
    if (names_thread || strcmp(name, "process_name") == 0) {
        AUTO_FREE char *key = name_key(member_whole_or_zero(event, "pid"),
                                       member_whole_or_zero(event, "tid"), names_thread);
        json_object_set(trace->names, key, json_object_get(args, "name"));
    } else if (strcmp(name, "Profile") == 0 && strcmp(member_text(event, "ph"), "P") == 0) {
        struct sampled_thread *thread = thread_of(trace, event, false);
        start_thread(thread, event,
                     json_object_get(data, "startTime") ?: json_object_get(event, "ts"));
        add_chunk(thread, profile, data);
    } else if (strcmp(name, "ProfileChunk") == 0) {
        add_chunk(thread_of(trace, event, false), profile, data);
    } else if (strcmp(name, "CpuProfile") == 0 && profile) {
        struct sampled_thread *thread = thread_of(trace, event, true);
        start_thread(thread, event, json_object_get(profile, "startTime"));
        add_chunk(thread, profile, profile);
    } else {
        return false;
    }
    return true;
}

static bool has_samples(const struct sampled_thread *thread)
{
    return json_array_size(json_object_get(thread->json, "samples")) > 0;
}

/* A profile that was not stopped ends with its last sample. */
static void settle_end(struct sampled_thread *thread)
{
    const json_t *deltas = json_object_get(thread->json, "timeDeltas");
    double now_us = thread->start_us;
    for (size_t i = 0; i < json_array_size(deltas); i++) {
        now_us += json_number_value(json_array_get(deltas, i));
        thread->end_us = MAX(thread->end_us, now_us);
    }
    json_object_set_new(thread->json, "startTime", json_real(thread->start_us));
    json_object_set_new(thread->json, "endTime", json_real(thread->end_us));
}

static uint32_t add_labels(struct trace *trace, const struct sampled_thread *thread)
{
    struct profile *profile = trace->builder->profile;
    struct label labels[4] = { profile_number_label(profile, LABEL_PID, thread->pid) };
    size_t count = 1;
    if (thread->has_start)
        labels[count++] = profile_number_label(profile, LABEL_TID, thread->tid);
    for (int is_thread = 0; is_thread <= thread->has_start; is_thread++) {
        AUTO_FREE char *key = name_key(thread->pid, thread->tid, is_thread);
        if (*member_text(trace->names, key))
            labels[count++] = profile_text_label(profile, is_thread ? LABEL_THREAD : LABEL_PROCESS,
                                                 member_text(trace->names, key));
    }
    return profile_add_label_set(profile, labels, count);
}

static int compare_threads(const void *left, const void *right)
{
    const struct sampled_thread *a = left, *b = right;
    return a->pid != b->pid   ? COMPARE(a->pid, b->pid)
           : a->tid != b->tid ? COMPARE(a->tid, b->tid)
                              : COMPARE(a->start_us, b->start_us);
}

static int add_threads(struct trace *trace, double origin_us)
{
    struct profile *profile = trace->builder->profile;
    const struct sampled_thread *last = NULL;
    vec_sort(&trace->threads, compare_threads);
    vec_for_each(thread, &trace->threads) {
        if (!has_samples(thread))
            continue;
        if (!thread->has_start)
            return error_set(trace->builder->err,
                             "a profile of process %" PRId64 " lacks its first event, so the "
                             "trace's buffer ran over; record for less time",
                             thread->pid);
        if (last && last->pid == thread->pid && last->tid == thread->tid &&
            thread->start_us < last->end_us) {
            profile_add_notice(profile, "two profilers sampled one thread at once; only the one "
                                        "that started first is counted");
            continue;
        }
        last = thread;
        settle_end(thread);
        struct sample first = { .labels = add_labels(trace, thread),
                                .time_ns =
                                    value_round((thread->start_us - origin_us) * NS_PER_US) };
        if (cpuprofile_add_thread(trace->builder, trace->document, thread->json, first) < 0)
            return error_prefix(trace->builder->err, "the profile of thread %" PRId64, thread->tid);
        profile->duration_ns =
            MAX(profile->duration_ns, value_round((thread->end_us - origin_us) * NS_PER_US));
    }
    return 0;
}

int trace_read(struct profile_builder *builder, struct json_document *document)
{
    AUTO(trace_free) struct trace trace = { builder, document, .names = json_object() };
    AUTO(json_list_close)
    struct json_list events =
        json_list_open(document, json_object_get(document->root, "traceEvents") ?: document->root);
    for (const json_t *event; (event = json_list_next(&events));) {
        trace.cost += read_event(&trace, event) ? events.item_cost : 0;
        if (trace.cost > JSON_MAX_COST)
            return error_set(builder->err,
                             "its profiles need more than the limit of %s of memory; record for "
                             "less time",
                             units_bytes(JSON_MAX_COST).text);
    }

    const struct sampled_thread *earliest = NULL;
    vec_for_each(thread, &trace.threads)
        if (has_samples(thread) && (!earliest || thread->start_us < earliest->start_us))
            earliest = thread;
    if (!earliest)
        return error_set(builder->err,
                         "this Chrome trace has no CPU profile in it; record with the category "
                         "disabled-by-default-v8.cpu_profiler, or open its events with 'npx "
                         "speedscope FILE' and give the file that Export saves");
    profile_add_metric(builder->profile, "samples", "count");
    profile_add_metric(builder->profile, "cpu", "nanoseconds");
    builder->profile->has_timeline = true;
    return add_threads(&trace, earliest->start_us);
}
