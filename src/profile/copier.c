/* Translates ids between profiles. */
#include "profile/copier.h"

struct copier copier_start(const struct profile *from)
{
    struct copier copier = { from, profile_new() };
    copier_description(&copier);
    copier_metrics(&copier);
    return copier;
}

void copier_free(struct copier *copier)
{
    vec_free(&copier->strings);
    vec_free(&copier->frames);
    vec_free(&copier->stacks);
    vec_free(&copier->label_sets);
    vec_free(&copier->scratch);
}

uint32_t copier_string(struct copier *copier, uint32_t id)
{
    uint32_t *slot = copier_slot(&copier->strings, id);
    if (!*slot)
        *slot = 1 + interner_add(&copier->to->strings, profile_string(copier->from, id),
                                 interner_size(&copier->from->strings, id));
    return *slot - 1;
}

struct frame copier_translate_frame(struct copier *copier, uint32_t id)
{
    struct frame frame = *profile_frame(copier->from, id);
    struct module module = *profile_module(copier->from, frame.module);
    module.path = copier_string(copier, module.path);
    module.build_id = copier_string(copier, module.build_id);
    frame.module = interner_add(&copier->to->modules, &module, sizeof(module));
    frame.function = copier_string(copier, frame.function);
    frame.file = copier_string(copier, frame.file);
    frame.path = copier_string(copier, frame.path);
    return frame;
}

uint32_t copier_frame(struct copier *copier, uint32_t id)
{
    uint32_t *slot = copier_slot(&copier->frames, id);
    if (!*slot) {
        struct frame frame = copier_translate_frame(copier, id);
        *slot = 1 + profile_add_frame(copier->to, &frame);
    }
    return *slot - 1;
}

uint32_t copier_stack(struct copier *copier, uint32_t id)
{
    uint32_t *slot = copier_slot(&copier->stacks, id);
    if (!*slot) {
        struct stack stack = profile_stack(copier->from, id);
        copier->scratch.len = 0;
        for (size_t i = 0; i < stack.len; i++)
            vec_push(&copier->scratch, copier_frame(copier, stack.frames[i]));
        *slot = 1 + profile_add_stack(copier->to, copier->scratch.items, stack.len);
    }
    return *slot - 1;
}

struct label copier_label(struct copier *copier, struct label label)
{
    label.key = copier_string(copier, label.key);
    label.value = copier_string(copier, label.value);
    return label;
}

uint32_t copier_label_set(struct copier *copier, uint32_t id)
{
    uint32_t *slot = copier_slot(&copier->label_sets, id);
    if (!*slot) {
        struct label_set set = profile_label_set(copier->from, id);
        AUTO(vec_release) VEC(struct label) labels = { 0 };
        for (size_t i = 0; i < set.len; i++)
            vec_push(&labels, copier_label(copier, set.labels[i]));
        *slot = 1 + profile_add_label_set(copier->to, labels.items, labels.len);
    }
    return *slot - 1;
}

struct sample copier_sample(struct copier *copier, uint32_t id)
{
    struct sample sample = *profile_sample(copier->from, id);
    sample.stack = copier_stack(copier, sample.stack);
    sample.labels = copier_label_set(copier, sample.labels);
    return sample;
}

static struct fact copy_fact(struct copier *copier, const struct fact *fact)
{
    struct fact copy = { .key = copier_string(copier, fact->key), .has_more = fact->has_more };
    copy.value = copier_string(copier, fact->value);
    vec_for_each(part, &fact->parts)
        vec_push(&copy.parts, copier_string(copier, *part));
    return copy;
}

static struct notice copy_notice(struct copier *copier, struct notice notice)
{
    notice.text = copier_string(copier, notice.text);
    notice.topic = copier_string(copier, notice.topic);
    return notice;
}

void copier_description(struct copier *copier)
{
    const struct profile *from = copier->from;
    struct profile *to = copier->to;
    to->start_unix_ns = from->start_unix_ns;
    to->duration_ns = from->duration_ns;
    vec_append(&to->gaps, from->gaps.items, from->gaps.len);
    to->period_ns = from->period_ns;
    to->has_timeline = from->has_timeline;
    to->counts = from->counts;
    vec_for_each(fact, &from->facts)
        vec_push(&to->facts, copy_fact(copier, fact));
    vec_for_each(notice, &from->notices)
        vec_push(&to->notices, copy_notice(copier, *notice));
    vec_append(&to->runs, from->runs.items, from->runs.len);
}

void copier_metric(struct copier *copier, struct metric metric)
{
    metric.name = copier_string(copier, metric.name);
    metric.unit = copier_string(copier, metric.unit);
    vec_push(&copier->to->metrics, metric);
}

void copier_metrics(struct copier *copier)
{
    vec_for_each(metric, &copier->from->metrics)
        copier_metric(copier, *metric);
    copier->to->default_metric = copier->from->default_metric;
}
