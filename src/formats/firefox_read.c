/*
 * Reads the Firefox Profiler's processed format, which samply writes. A table is an object of
 * columns. Each thread had its own tables, and later versions share more and more of them.
 */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "formats/readers.h"

enum {
    OLDEST_VERSION = 41, /* the first with one list of libraries */
    NEWEST_VERSION = 66,
};

struct firefox {
    struct profile_builder *builder;
    struct profile *profile;
    struct json_document *document;
    const json_t *meta, *libs, *shared;
    double ns_per_cpu_unit; /* 0 without CPU times */
    bool has_bare_addresses, has_waits;
    int64_t origin_ns;

    /* Of the thread that is being read. The maps go from a row to an id of the profile. */
    const json_t *thread;
    struct map frames, stacks;
    vec_u32 stack;
};

static void firefox_free(struct firefox *file)
{
    map_free(&file->frames);
    map_free(&file->stacks);
    vec_free(&file->stack);
}

static int refuse(const struct firefox *file, const char *table, int64_t row, const char *fault)
{
    return error_set(file->builder->err, "%s[%" PRId64 "]: %s; get a sound copy", table, row,
                     fault);
}

static const json_t *table_named(const struct firefox *file, const char *name)
{
    return json_object_get(file->thread, name) ?: json_object_get(file->shared, name);
}

static const json_t *item_at(const json_t *list, int64_t index)
{
    return index < 0 ? NULL : json_array_get(list, (size_t)index);
}

static const json_t *cell(const struct firefox *file, const char *table, const char *column,
                          int64_t row)
{
    return item_at(json_object_get(table_named(file, table), column), row);
}

/* -1 for null, and for a cell that is missing. */
static int64_t whole_cell(const struct firefox *file, const char *table, const char *column,
                          int64_t row)
{
    int64_t value;
    return member_whole(cell(file, table, column, row), &value) ? value : -1;
}

static const char *string_at(const struct firefox *file, int64_t index)
{
    return json_string_value(
        item_at(table_named(file, "stringArray") ?: table_named(file, "stringTable"), index));
}

static uint32_t line_number(int64_t line)
{
    return line > 0 && line <= UINT32_MAX ? (uint32_t)line : 0;
}

static void add_source(const struct firefox *file, int64_t row, int64_t func, struct frame *frame)
{
    const char *path =
        string_at(file, whole_cell(file, "funcTable", "fileName", func))
            ?: string_at(file, whole_cell(file, "sources", "filename",
                                          whole_cell(file, "funcTable", "source", func)));
    if (!path)
        return;
    frame->path = profile_add_string(file->profile, path);
    frame->file = profile_add_string(file->profile, text_basename(path));
    frame->line = line_number(whole_cell(file, "frameTable", "line", row));
    frame->start_line = line_number(whole_cell(file, "funcTable", "lineNumber", func));
}

static enum frame_kind kind_of(const struct firefox *file, int64_t row, int64_t func,
                               const json_t *lib)
{
    const json_t *category = item_at(json_object_get(file->meta, "categories"),
                                     whole_cell(file, "frameTable", "category", row));
    if (strcmp(member_text(category, "name"), "Kernel") == 0 ||
        text_starts_with(member_text(lib, "name"), "[kernel"))
        return FRAME_KERNEL;
    return json_is_true(cell(file, "funcTable", "isJS", func)) ? FRAME_JIT : FRAME_NATIVE;
}

static int add_frame(struct firefox *file, int64_t row, uint32_t *id)
{
    int64_t func = whole_cell(file, "frameTable", "func", row);
    const char *name = string_at(file, whole_cell(file, "funcTable", "name", func));
    if (!name)
        return refuse(file, "frameTable", row, "the frame or its function is missing");
    const json_t *lib =
        item_at(file->libs, whole_cell(file, "resourceTable", "lib",
                                       whole_cell(file, "funcTable", "resource", func)));
    struct frame frame = {
        .kind = kind_of(file, row, func, lib),
        .module =
            profile_add_module(file->profile, member_text(lib, "path"), member_text(lib, "codeId")),
        .flags = whole_cell(file, "frameTable", "inlineDepth", row) > 0 ? FRAME_INLINED : 0,
    };
    /* A function without a name is called by its address. */
    int64_t address = whole_cell(file, "frameTable", "address", row);
    AUTO_FREE char *bare = NULL;
    if (text_starts_with(name, "0x") && !name[2 + strspn(name + 2, "0123456789abcdef")]) {
        bare = lib ? alloc_printf("[%.255s+%.18s]", member_text(lib, "name"), name)
                   : alloc_string("[unknown]");
        frame.flags |= FRAME_UNNAMED;
        frame.file_offset =
            lib && address > 0 && frame.kind == FRAME_NATIVE ? (uint64_t)address : 0;
        file->has_bare_addresses |= frame.file_offset != 0;
    }
    frame.function = profile_add_string(file->profile, bare ?: name);
    add_source(file, row, func, &frame);
    *id = profile_add_frame(file->profile, &frame);
    return 0;
}

/* -1 for a root. A caller's row comes before its callee's. */
static int find_caller(const struct firefox *file, int64_t row, int64_t *caller)
{
    const json_t *prefix = cell(file, "stackTable", "prefix", row);
    int64_t offset = whole_cell(file, "stackTable", "prefixOffset", row);
    if (prefix)
        *caller = whole_cell(file, "stackTable", "prefix", row);
    else
        *caller = offset > 0 ? row - offset : -1;
    if (*caller >= row ||
        (prefix ? *caller < 0 && !json_is_null(prefix) : offset < 0 || offset > row))
        return refuse(file, "stackTable", row, "its caller is missing, or comes after it");
    return 0;
}

static int find_stack(struct firefox *file, int64_t leaf, uint32_t *stack)
{
    const struct map_entry *known = map_find(&file->stacks, (uint64_t)leaf);
    if (known) {
        *stack = (uint32_t)known->value;
        return 0;
    }
    vec_u32 *frames = &file->stack;
    frames->len = 0;
    for (int64_t row = leaf; row >= 0 && frames->len <= READ_MAX_DEPTH;) {
        int64_t frame_row = whole_cell(file, "stackTable", "frame", row);
        if (frame_row < 0)
            return refuse(file, "stackTable", row, "the stack or its frame is missing");
        known = map_find(&file->frames, (uint64_t)frame_row);
        uint32_t frame = known ? (uint32_t)known->value : 0;
        if ((!known && add_frame(file, frame_row, &frame) < 0) || find_caller(file, row, &row) < 0)
            return -1;
        map_insert(&file->frames, (uint64_t)frame_row, NULL)->value = frame;
        vec_push(frames, frame);
    }
    if (builder_add_leaf_first_stack(file->builder, frames, stack) < 0)
        return -1;
    map_insert(&file->stacks, (uint64_t)leaf, NULL)->value = *stack;
    return 0;
}

/* An id that was used before, as by a program that executes another, is written as "12.1". */
static int64_t task_id(const json_t *id)
{
    return json_is_string(id) ? strtoll(json_string_value(id), NULL, 10)
                              : value_round(json_number_value(id));
}

static uint32_t add_labels(const struct firefox *file)
{
    static const char *const names[][2] = { { "processName", LABEL_PROCESS },
                                            { "name", LABEL_THREAD } };
    static const char *const ids[][2] = { { "pid", LABEL_PID }, { "tid", LABEL_TID } };
    struct label labels[4];
    size_t count = 0;
    for (size_t i = 0; i < 2; i++) {
        const char *name = member_text(file->thread, names[i][0]);
        int64_t id = task_id(json_object_get(file->thread, ids[i][0]));
        if (*name)
            labels[count++] = profile_text_label(file->profile, names[i][1], name);
        if (id > 0)
            labels[count++] = profile_number_label(file->profile, ids[i][1], id);
    }
    return profile_add_label_set(file->profile, labels, count);
}

static const char *weight_type(const json_t *thread)
{
    const char *type = member_text(json_object_get(thread, "samples"), "weightType");
    return *type ? type : "samples";
}

static const json_t *sample_column(const json_t *thread, const char *name)
{
    return json_object_get(json_object_get(thread, "samples"), name);
}

/* In milliseconds. A long recording's differences are a list that the document keeps as text. */
static struct json_list open_times(const struct firefox *file, const json_t *thread)
{
    return json_list_open(file->document,
                          sample_column(thread, "timeDeltas") ?: sample_column(thread, "time"));
}

static int read_samples(struct firefox *file, long double weight_factor)
{
    const json_t *stacks = sample_column(file->thread, "stack");
    bool has_deltas = sample_column(file->thread, "timeDeltas");
    AUTO(json_list_close) struct json_list times = open_times(file, file->thread);
    const json_t *weights = sample_column(file->thread, "weight");
    const json_t *cpu = sample_column(file->thread, "threadCPUDelta");
    struct sample sample = { .labels = add_labels(file) };
    long double now_ms = 0;
    for (size_t i = 0; i < json_array_size(stacks); i++) {
        const json_t *stack = json_array_get(stacks, i), *time = json_list_next(&times);
        const json_t *weight = json_array_get(weights, i), *cpu_delta = json_array_get(cpu, i);
        int64_t row = -1;
        if (!json_is_number(time) || (json_is_array(weights) && !json_is_number(weight)) ||
            (!json_is_null(stack) && (!member_whole(stack, &row) || row < 0)))
            return refuse(file, "samples", (int64_t)i, "its stack, time or weight is missing");
        now_ms = json_number_value(time) + (has_deltas ? now_ms : 0);
        sample.time_ns = value_round(fmaxl(0, now_ms * NS_PER_MS - file->origin_ns));
        int64_t values[] = { value_round((weight ? json_number_value(weight) : 1) * weight_factor),
                             value_round(json_number_value(cpu_delta) * file->ns_per_cpu_unit) };
        file->has_waits |= i && json_is_number(cpu_delta) && !values[1];
        if (find_stack(file, row, &sample.stack) < 0 ||
            builder_add_sample(file->builder, sample, values) < 0)
            return -1;
        file->profile->duration_ns =
            MAX(file->profile->duration_ns, value_add(sample.time_ns, file->profile->period_ns));
    }
    return 0;
}

/* Finds the first sample, whose thread says what the weights are. */
static const json_t *survey(struct firefox *file, const json_t *threads)
{
    const char *unit = member_text(json_object_get(file->meta, "sampleUnits"), "threadCPUDelta");
    const json_t *first = NULL;
    for (size_t i = 0; i < json_array_size(threads); i++) {
        const json_t *thread = json_array_get(threads, i);
        AUTO(json_list_close) struct json_list times = open_times(file, thread);
        const json_t *time = json_list_next(&times);
        int64_t time_ns = value_round(json_number_value(time) * NS_PER_MS);
        if (time && (!first || time_ns < file->origin_ns)) {
            first = thread;
            file->origin_ns = time_ns;
        }
        if (json_array_size(sample_column(thread, "threadCPUDelta")))
            file->ns_per_cpu_unit = strcmp(unit, "\u00b5s") == 0 ? NS_PER_US : !strcmp(unit, "ns");
    }
    return first;
}

/* Returns the factor from a weight to a value. */
static long double add_metrics(struct firefox *file, const char *type)
{
    struct profile *profile = file->profile;
    bool is_time = strcmp(type, "tracing-ms") == 0, is_size = strcmp(type, "bytes") == 0;
    profile_add_metric(profile,
                       is_time   ? "time"
                       : is_size ? "bytes"
                                 : "samples",
                       is_time   ? "nanoseconds"
                       : is_size ? "bytes"
                                 : "count");
    if (file->ns_per_cpu_unit)
        profile_add_metric(profile, "cpu", "nanoseconds");
    profile->has_timeline = true;
    if (!is_time && !is_size)
        profile->period_ns = value_round(
            fmax(0, json_number_value(json_object_get(file->meta, "interval"))) * NS_PER_MS);
    return is_time ? NS_PER_MS : 1;
}

int firefox_read(struct profile_builder *builder, struct json_document *document,
                 bool *has_bare_addresses)
{
    const json_t *root = document->root, *threads = json_object_get(root, "threads");
    AUTO(firefox_free)
    struct firefox file = { builder,
                            builder->profile,
                            document,
                            json_object_get(root, "meta"),
                            json_object_get(root, "libs"),
                            json_object_get(root, "shared") };
    int64_t version = member_whole_or_zero(file.meta, "preprocessedProfileVersion");
    if (version < OLDEST_VERSION)
        return error_set(builder->err,
                         "this is Firefox's raw format, or an old one; load it at "
                         "profiler.firefox.com, and give the file that its Download saves");
    if (version > NEWEST_VERSION)
        profile_add_notice(file.profile, "this version of the Firefox Profiler's format is newer "
                                         "than hotwalk knows; files and lines may be missing");
    const json_t *first = survey(&file, threads);
    if (!first)
        return error_set(builder->err, "no thread has a sample; record for longer");
    long double weight_factor = add_metrics(&file, weight_type(first));

    for (size_t i = 0; i < json_array_size(threads); i++) {
        file.thread = json_array_get(threads, i);
        if (!json_array_size(sample_column(file.thread, "stack")))
            continue;
        if (strcmp(weight_type(file.thread), weight_type(first)) != 0)
            return error_set(builder->err,
                             "threads[%zu] measures something else than the others; hide it in the "
                             "Firefox Profiler, and download the rest",
                             i);
        map_free(&file.frames);
        map_free(&file.stacks);
        if (read_samples(&file, weight_factor) < 0)
            return error_prefix(builder->err, "threads[%zu]", i);
    }
    if (file.has_waits && file.ns_per_cpu_unit)
        profile_add_notice(file.profile, "the samples include threads that were waiting; --metric "
                                         "cpu counts only their CPU time");
    if (*member_text(file.meta, "product"))
        profile_set_fact(file.profile, "target", member_text(file.meta, "product"));
    *has_bare_addresses = file.has_bare_addresses;
    return 0;
}
