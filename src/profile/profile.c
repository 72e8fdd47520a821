/* Builds profiles. */
#include "profile/profile.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"

_Static_assert(sizeof(struct frame) == 40, "an interned struct has no padding");
_Static_assert(sizeof(struct label) == 16, "an interned struct has no padding");
_Static_assert(sizeof(struct sample) == 16, "an interned struct has no padding");

struct profile *profile_new(void)
{
    struct profile *profile = alloc_one(struct profile);
    profile_add_module(profile, "", "");
    profile_add_stack(profile, NULL, 0);
    profile_add_label_set(profile, NULL, 0);
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    interner_free(&profile->strings);
    interner_free(&profile->modules);
    interner_free(&profile->frames);
    interner_free(&profile->stacks);
    interner_free(&profile->label_sets);
    interner_free(&profile->samples);
    vec_free(&profile->metrics);
    vec_free(&profile->values);
    vec_free(&profile->gaps);
    vec_for_each(fact, &profile->facts)
        vec_free(&fact->parts);
    vec_free(&profile->facts);
    vec_free(&profile->runs);
    vec_free(&profile->notices);
    vec_free(&profile->events.spans);
    vec_free(&profile->events.span_sums);
    vec_free(&profile->events.markers);
    vec_free(&profile->events.levels);
    free(profile);
}

uint32_t profile_add_bytes(struct profile *profile, const char *text, size_t size)
{
    if (text_is_clean(text, size))
        return interner_add(&profile->strings, text, size);
    AUTO(buffer_free) struct buffer clean = { 0 };
    text_add_clean(&clean, text, size);
    return interner_add(&profile->strings, clean.items, clean.len);
}

uint32_t profile_add_string(struct profile *profile, const char *text)
{
    return profile_add_bytes(profile, text, strlen(text));
}

uint32_t profile_add_module(struct profile *profile, const char *path, const char *build_id)
{
    struct module module = { .path = profile_add_string(profile, path) };
    module.build_id = profile_add_string(profile, build_id);
    return interner_add(&profile->modules, &module, sizeof(module));
}

uint32_t profile_add_frame(struct profile *profile, const struct frame *frame)
{
    return interner_add(&profile->frames, frame, sizeof(*frame));
}

uint32_t profile_add_truncated_frame(struct profile *profile)
{
    struct frame frame = { .function = profile_add_string(profile, "[truncated]"),
                           .kind = FRAME_TRUNCATED };
    return profile_add_frame(profile, &frame);
}

uint32_t profile_add_stack(struct profile *profile, const uint32_t *frames, size_t len)
{
    return interner_add(&profile->stacks, frames, len * sizeof(*frames));
}

static int compare_labels(const void *left, const void *right)
{
    const struct label *a = left, *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->value, b->value);
}

struct label profile_text_label(struct profile *profile, const char *key, const char *text)
{
    struct label label = { .key = profile_add_string(profile, key) };
    label.value = profile_add_string(profile, text);
    return label;
}

struct label profile_number_label(struct profile *profile, const char *key, int64_t number)
{
    AUTO_FREE char *digits = alloc_printf("%" PRId64, number);
    struct label label = profile_text_label(profile, key, digits);
    label.is_number = true;
    label.number = number;
    return label;
}

/* So that pid=12 is one label, whether it came as text or as a number. */
static void recognise_number(const struct profile *profile, struct label *label)
{
    const char *text = profile_string(profile, label->value);
    struct error ignored;
    uint64_t number;
    if (!label->is_number && *text >= '1' && *text <= '9' &&
        label_key_of(profile_string(profile, label->key))->is_numeric &&
        number_parse_whole(text, 1, INT64_MAX, &number, &ignored) == 0) {
        label->is_number = true;
        label->number = (int64_t)number;
    }
}

uint32_t profile_add_label_set(struct profile *profile, struct label *labels, size_t len)
{
    for (size_t i = 0; i < len; i++)
        recognise_number(profile, &labels[i]);
    if (len > 1)
        qsort(labels, len, sizeof(*labels), compare_labels);
    return interner_add(&profile->label_sets, labels, len * sizeof(*labels));
}

uint32_t profile_add_run_label(struct profile *profile, uint32_t label_set, size_t run)
{
    struct label added = profile_number_label(profile, LABEL_RUN, (int64_t)run);
    struct label_set set = profile_label_set(profile, label_set);
    AUTO(vec_release) VEC(struct label) labels = { 0 };
    for (size_t i = 0; i < set.len; i++)
        if (set.labels[i].key != added.key)
            vec_push(&labels, set.labels[i]);
    vec_push(&labels, added);
    return profile_add_label_set(profile, labels.items, labels.len);
}

uint32_t profile_add_metric(struct profile *profile, const char *name, const char *unit)
{
    struct metric metric = { .name = profile_add_string(profile, name) };
    metric.unit = profile_add_string(profile, unit);
    metric.traits = metric_traits_of(name, unit);
    vec_push(&profile->metrics, metric);
    return (uint32_t)profile->metrics.len - 1;
}

void profile_add_sample(struct profile *profile, struct sample sample, const int64_t *values)
{
    size_t width = profile->metrics.len;
    size_t row = interner_add(&profile->samples, &sample, sizeof(sample)) * width;
    if (row == profile->values.len)
        vec_resize(&profile->values, row + width);
    for (size_t i = 0; i < width; i++)
        profile->values.items[row + i] = value_add(profile->values.items[row + i], values[i]);
}

bool profile_stack_has_runtime(const struct profile *profile, struct stack stack)
{
    for (size_t i = 0; i < stack.len; i++)
        if (kind_is_runtime(profile_frame(profile, stack.frames[i])->kind))
            return true;
    return false;
}

int profile_find_metric(const struct profile *profile, const char *name)
{
    for (size_t i = 0; i < profile->metrics.len; i++)
        if (strcmp(profile_string(profile, profile->metrics.items[i].name), name) == 0)
            return (int)i;
    return -1;
}

const struct label *profile_find_label(const struct profile *profile, uint32_t label_set,
                                       const char *key)
{
    struct label_set set = profile_label_set(profile, label_set);
    for (size_t i = 0; i < set.len; i++)
        if (strcmp(profile_string(profile, set.labels[i].key), key) == 0)
            return &set.labels[i];
    return NULL;
}

const char *profile_label(const struct profile *profile, uint32_t label_set, const char *key)
{
    const struct label *label = profile_find_label(profile, label_set, key);
    return label ? profile_string(profile, label->value) : NULL;
}

size_t profile_run_of(const struct profile *profile, uint32_t label_set)
{
    const struct label *label = profile_find_label(profile, label_set, LABEL_RUN);
    uint64_t run = label ? (uint64_t)label->number : 1;
    return run <= profile->runs.len ? run : 0;
}

int64_t profile_ticks(const struct profile *profile, uint32_t sample)
{
    int metric = profile_find_metric(profile, "samples");
    return metric < 0 ? 0 : profile_values(profile, sample)[metric];
}
