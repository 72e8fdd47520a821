/* Reads speedscope's files: sampled and evented profiles, each as a thread. */
#include <math.h>

#include "formats/json_document.h"
#include "formats/readers.h"

struct speedscope {
    struct profile_builder *builder;
    struct json_document *document;
    const json_t *own; /* what hotwalk adds, or NULL */
    vec_u32 frames, stack;
    long double origin; /* the earliest start, in nanoseconds */

    /* Of the profile that is being read. */
    uint32_t metric, labels;
    long double factor;
};

static void speedscope_free(struct speedscope *file)
{
    vec_free(&file->frames);
    vec_free(&file->stack);
}

static int refuse(const struct speedscope *file, const char *list, size_t index, const char *fault)
{
    return error_set(file->builder->err, "%s[%zu]: %s; get a sound copy", list, index, fault);
}

/* Whole numbers can have more digits than a double. */
static long double number_of(const json_t *number)
{
    return json_is_integer(number) ? (long double)json_integer_value(number)
                                   : json_number_value(number);
}

static bool is_evented(const json_t *profile)
{
    return strcmp(member_text(profile, "type"), "evented") == 0;
}

static struct json_list open_list(const struct speedscope *file, const json_t *object,
                                  const char *key)
{
    return json_list_open(file->document, json_object_get(object, key));
}

static int read_frames(struct speedscope *file, const json_t *shared)
{
    struct profile *profile = file->builder->profile;
    AUTO(json_list_close) struct json_list frames = open_list(file, shared, "frames");
    for (size_t i = 0; i < frames.len; i++) {
        const json_t *json = json_list_next(&frames), *name = json_object_get(json, "name");
        if (!json_is_string(name))
            return refuse(file, "shared.frames", i, "the frame has no name");
        struct frame frame = member_frame(profile, name, member_text(json, "file"),
                                          json_number_value(json_object_get(json, "line")));
        vec_push(&file->frames, profile_add_frame(profile, &frame));
    }
    return 0;
}

/* Allows for a writer's rounding, which in a large number must not swallow a digit. */
static bool is_whole(double value)
{
    return fabs(value - round(value)) <= fmax(value * 1e-15, fmin(value * 1e-13, 1e-3));
}

static uint32_t decimals_needed(const struct speedscope *file, const json_t *profile,
                                uint32_t decimals)
{
    AUTO(json_list_close)
    struct json_list list = open_list(file, profile, is_evented(profile) ? "events" : "weights");
    for (const json_t *item; (item = json_list_next(&list));) {
        item = json_is_object(item) ? json_object_get(item, "at") : item;
        if (!json_is_real(item))
            continue;
        double value = fabs(json_real_value(item)) * pow(10, decimals);
        for (; decimals < PROFILE_MAX_DECIMALS && !is_whole(value); decimals++)
            value *= 10;
    }
    return decimals;
}

/* Profiles in units that convert into each other share a metric. */
static int choose_metric(struct speedscope *file, const json_t *json, size_t index)
{
    struct profile *profile = file->builder->profile;
    int64_t factor;
    const char *unit = builder_convert_unit(member_text(json, "unit"), &factor);
    const char *name = strcmp(unit, "nanoseconds") == 0 ? "time"
                       : strcmp(unit, "bytes") == 0     ? "bytes"
                       : strcmp(unit, "count") == 0     ? "samples"
                                                        : NULL;
    if (!name)
        return refuse(file, "profiles", index, "its unit is none of speedscope's");
    if (*member_text(file->own, "metric"))
        name = member_text(file->own, "metric");
    uint32_t name_id = profile_add_string(profile, name);
    for (file->metric = 0; file->metric < profile->metrics.len; file->metric++)
        if (profile->metrics.items[file->metric].name == name_id)
            break;
    if (file->metric == profile->metrics.len)
        profile_add_metric(profile, name, unit);
    file->factor = factor * powl(10, profile->metrics.items[file->metric].decimals);
    return 0;
}

/* Only events have true times: a list of samples says nothing of the gaps between them. */
static int plan_metrics(struct speedscope *file, const json_t *profiles)
{
    struct profile *profile = file->builder->profile;
    profile->has_timeline = true;
    for (size_t i = 0; i < json_array_size(profiles); i++) {
        const json_t *json = json_array_get(profiles, i);
        if (choose_metric(file, json, i) < 0)
            return -1;
        struct metric *metric = &profile->metrics.items[file->metric];
        const char *unit = profile_string(profile, metric->unit);
        if (strcmp(unit, "count") == 0)
            metric->decimals = decimals_needed(file, json, metric->decimals);
        profile->has_timeline &= is_evented(json) && strcmp(unit, "nanoseconds") == 0;
        long double start = number_of(json_object_get(json, "startValue")) * file->factor;
        if (!i || start < file->origin)
            file->origin = start;
    }
    return 0;
}

static int add_sample(struct speedscope *file, long double start, long double weight)
{
    struct profile *profile = file->builder->profile;
    struct sample sample = { .labels = file->labels, .time_ns = SAMPLE_NO_TIME };
    int64_t values[PROFILE_MAX_METRICS] = { 0 };
    values[file->metric] = value_round(weight * file->factor);
    if (!values[file->metric])
        return 0;
    if (profile->has_timeline) {
        sample.time_ns = value_round(fmaxl(0, start * file->factor - file->origin));
        int64_t end_ns = value_add(sample.time_ns, values[file->metric]);
        profile->duration_ns = end_ns > profile->duration_ns ? end_ns : profile->duration_ns;
    }
    if (builder_add_stack(file->builder, &file->stack, &sample.stack) < 0)
        return -1;
    return builder_add_sample(file->builder, sample, values);
}

static bool find_frame(const struct speedscope *file, const json_t *index, uint32_t *frame)
{
    int64_t at;
    if (!member_whole(index, &at) || (uint64_t)at >= file->frames.len)
        return false;
    *frame = file->frames.items[at];
    return true;
}

static int read_sampled(struct speedscope *file, const json_t *json)
{
    AUTO(json_list_close) struct json_list samples = open_list(file, json, "samples");
    AUTO(json_list_close) struct json_list weights = open_list(file, json, "weights");
    if (!samples.is_list || weights.len != samples.len)
        return refuse(file, "weights", weights.len, "they do not match the samples");
    for (size_t i = 0; i < samples.len; i++) {
        const json_t *stack = json_list_next(&samples), *weight = json_list_next(&weights);
        if (!json_is_number(weight) || number_of(weight) < 0)
            return refuse(file, "weights", i, "it is not a number of 0 or more");
        if (!json_is_array(stack))
            return refuse(file, "samples", i, "it is not a list of frames");
        vec_resize(&file->stack, json_array_size(stack));
        for (size_t depth = 0; depth < file->stack.len; depth++)
            if (!find_frame(file, json_array_get(stack, depth), &file->stack.items[depth]))
                return refuse(file, "samples", i, "one of its frames is missing");
        if (file->own && file->stack.len)
            *file->stack.items = builder_head_frame(file->builder, *file->stack.items);
        if (add_sample(file, 0, number_of(weight)) < 0)
            return error_prefix(file->builder->err, "samples[%zu]", i);
    }
    return 0;
}

static int read_evented(struct speedscope *file, const json_t *json)
{
    AUTO(json_list_close) struct json_list events = open_list(file, json, "events");
    vec_u32 *stack = &file->stack;
    long double before = 0;
    stack->len = 0;
    if (!events.is_list)
        return refuse(file, "events", 0, "they are not a list");
    for (size_t i = 0; i < events.len; i++) {
        const json_t *event = json_list_next(&events), *at = json_object_get(event, "at");
        const char *type = member_text(event, "type");
        uint32_t frame;
        if (!json_is_number(at) || (i && number_of(at) < before))
            return refuse(file, "events", i, "its time is missing or out of order");
        if (!find_frame(file, json_object_get(event, "frame"), &frame))
            return refuse(file, "events", i, "its frame is missing");
        if (stack->len && add_sample(file, before, number_of(at) - before) < 0)
            return error_prefix(file->builder->err, "events[%zu]", i);
        before = number_of(at);
        if (strcmp(type, "O") == 0)
            vec_push(stack, frame);
        else if (strcmp(type, "C") == 0 && stack->len && stack->items[stack->len - 1] == frame)
            stack->len--;
        else
            return refuse(file, "events", i, "it neither opens a frame nor closes the open one");
    }
    return stack->len ? refuse(file, "events", events.len, "a frame is still open") : 0;
}

static int read_profile(struct speedscope *file, const json_t *json, size_t index)
{
    struct profile *profile = file->builder->profile;
    if (choose_metric(file, json, index) < 0)
        return -1;
    if (!is_evented(json) && strcmp(member_text(json, "type"), "sampled") != 0)
        return refuse(file, "profiles", index, "it is neither sampled nor evented");
    /* In hotwalk's own files the stacks begin with their process, and their thread if asked for. */
    struct label thread = { profile_add_string(profile, LABEL_THREAD),
                            profile_add_string(profile, member_text(json, "name")) };
    file->labels = profile_add_label_set(profile, &thread, thread.value && !file->own);
    if ((is_evented(json) ? read_evented(file, json) : read_sampled(file, json)) < 0)
        return error_prefix(file->builder->err, "profiles[%zu]", index);
    return 0;
}

int speedscope_read(struct profile_builder *builder, struct json_document *document)
{
    const json_t *root = document->root;
    AUTO(speedscope_free)
    struct speedscope file = { builder, document, json_object_get(root, "hotwalk") };
    const json_t *profiles = json_object_get(root, "profiles");
    if (!json_array_size(profiles))
        return refuse(&file, "profiles", 0, "there is no profile");
    if (read_frames(&file, json_object_get(root, "shared")) < 0 ||
        plan_metrics(&file, profiles) < 0)
        return -1;
    for (size_t i = 0; i < json_array_size(profiles); i++)
        if (read_profile(&file, json_array_get(profiles, i), i) < 0)
            return -1;

    int64_t period_ns = member_whole_or_zero(file.own, "periodNs");
    int samples = profile_find_metric(builder->profile, "samples");
    builder->profile->period_ns = period_ns > 0 ? period_ns : 0;
    builder->profile->default_metric = samples > 0 ? (uint32_t)samples : 0;
    return 0;
}
