/* Labels a window with its workloads, and shapes it by the conditions that it can answer. */
#include "serve/narrowing.h"

#include "base/alloc.h"
#include "base/text.h"
#include "profile/event_copy.h"
#include "profile/measure.h"
#include "profile/selection.h"
#include "serve/workload.h"

void narrowing_free(struct narrowing *narrowing)
{
    vec_free(&narrowing->late);
}

static bool names_workloads(const struct shaping *shaping)
{
    vec_for_each(condition, &shaping->wheres)
        if (text_starts_with(*condition, LABEL_SERVICE "=") ||
            text_starts_with(*condition, LABEL_CONTAINER "="))
            return true;
    vec_for_each(key, &shaping->groups)
        if (strcmp(*key, LABEL_SERVICE) == 0 || strcmp(*key, LABEL_CONTAINER) == 0)
            return true;
    return false;
}

static uint32_t copy_with_workload(struct copier *copier, uint32_t id, const char *process)
{
    const struct profile *from = copier->from;
    AUTO(vec_release) VEC(struct label) labels = { 0 };
    struct label_set set = profile_label_set(from, id);
    for (size_t i = 0; i < set.len; i++)
        vec_push(&labels, copier_label(copier, set.labels[i]));
    struct workload workload = workload_of(profile_label(from, id, LABEL_CGROUP), process);
    if (!profile_label(from, id, LABEL_SERVICE))
        vec_push(&labels, profile_text_label(copier->to, LABEL_SERVICE, workload.service));
    if (*workload.container && !profile_label(from, id, LABEL_CONTAINER))
        vec_push(&labels, profile_text_label(copier->to, LABEL_CONTAINER, workload.container));
    return profile_add_label_set(copier->to, labels.items, labels.len);
}

static struct profile *label_workloads(const struct profile *window)
{
    AUTO(copier_free) struct copier copier = copier_start(window);
    for (uint32_t id = 0; id < interner_count(&window->label_sets); id++) {
        const char *process = profile_label(window, id, LABEL_PROCESS);
        if (!process)
            continue;
        uint32_t copy = copy_with_workload(&copier, id, process);
        *copier_slot(&copier.label_sets, id) = 1 + copy;
    }
    for (uint32_t id = 0; id < profile_sample_count(window); id++)
        profile_add_sample(copier.to, copier_sample(&copier, id), profile_values(window, id));
    copier_events(&copier, NULL);
    return copier.to;
}

static bool has_key(const struct profile *window, const char *key)
{
    for (uint32_t id = 0; id < profile_sample_count(window); id++)
        if (profile_label(window, profile_sample(window, id)->labels, key))
            return true;
    return false;
}

/* A span's attributes and parent are stored when it ends, which may be in a later window. */
static bool needs_spans(const struct profile *window, const char *condition)
{
    AUTO_FREE char *key = condition_key(condition);
    if (strcmp(key, LABEL_SPAN_NUMBER) == 0)
        return true;
    return !label_key_of(key)->is_recorded && strcmp(key, LABEL_CONTAINER) != 0 &&
           !has_key(window, key) &&
           (events_has_spans(&window->events) || has_key(window, LABEL_SPAN));
}

static void put_off(struct narrowing *narrowing, const char *condition)
{
    vec_for_each(known, &narrowing->late)
        if (*known == condition)
            return;
    vec_push(&narrowing->late, condition);
}

struct profile *narrowing_apply(void *context, struct profile *window)
{
    struct narrowing *narrowing = context;
    const struct shaping *shaping = narrowing->shaping;
    AUTO(profile_freep) struct profile *given = window;
    struct measure measure;
    if (measure_find(window, shaping->metric, &measure, &narrowing->fault) < 0) {
        narrowing->lacked_metric = true;
        return NULL;
    }
    narrowing->had_samples |= profile_sample_count(window) > 0;
    if (names_workloads(shaping)) {
        given = label_workloads(window);
        profile_free(window);
    }

    AUTO(shaping_free) struct shaping early = { .keep_hidden = true };
    vec_for_each(condition, &shaping->wheres) {
        if (needs_spans(given, *condition))
            put_off(narrowing, *condition);
        else
            vec_push(&early.wheres, *condition);
    }
    struct profile *chosen =
        early.wheres.len ? profile_shape(given, &early, &narrowing->fault) : take_pointer(given);
    narrowing->was_understood |= chosen != NULL;
    if (chosen)
        return chosen;
    /* No sample of this window has one of the keys, so none meets its condition. */
    AUTO(copier_free) struct copier empty = copier_start(given);
    return empty.to;
}
