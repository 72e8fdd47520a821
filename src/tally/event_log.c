/* Keeps events in a profile of their own, which is rebuilt to free what dropped ones had used. */
#include "tally/event_log.h"

#include <sys/random.h>

#include "base/alloc.h"
#include "profile/bounded_sum.h"
#include "profile/event_copy.h"
#include "profile/event_limits.h"

enum {
    MIN_COMPACTED_BYTES = 16 << 20,
};

/* Adds the events of `*from` to `*to`, and frees the first. */
static void move_events(struct profile **from, struct profile **to)
{
    AUTO(profile_freep) struct profile *source = take_pointer(*from);
    if (!source)
        return;
    *to = *to ?: profile_new();
    AUTO(copier_free) struct copier copier = { source, *to };
    copier_events(&copier, NULL);
}

static void compact(struct profile **profile)
{
    move_events(profile, profile);
}

static struct profile *begin_adding(struct event_log *log)
{
    return log->recent = log->recent ?: profile_new();
}

static void end_adding(struct event_log *log)
{
    events_limit(log->recent);
    if (profile_footprint(log->recent) > 2 * log->compacted_bytes + MIN_COMPACTED_BYTES) {
        compact(&log->recent);
        log->compacted_bytes = profile_footprint(log->recent);
    }
}

static uint32_t add_context(struct profile *profile, const struct context *context)
{
    struct label labels[MAX_CONTEXT_LABELS];
    size_t count = 0;
    for (size_t i = 0; context && i < context->label_count; i++) {
        const struct context_label *label = &context->labels[i];
        if (label->key == LABEL_SPAN_NUMBER)
            continue;
        /* As for samples, only the key makes a value a number. */
        AUTO_FREE char *digits =
            label->text ? NULL : alloc_printf("%llu", (unsigned long long)label->number);
        labels[count++] = profile_text_label(profile, label->key, label->text ?: digits);
    }
    return profile_add_label_set(profile, labels, count);
}

void event_log_add_span(struct event_log *log, struct span span, const struct context *labels,
                        const struct context *attributes)
{
    struct profile *profile = begin_adding(log);
    span.labels = add_context(profile, labels);
    span.attributes = add_context(profile, attributes);
    if (span.end_ns < span.start_ns)
        span.end_ns = span.start_ns;
    vec_push(&profile->events.spans, span);
    end_adding(log);
}

void event_log_add_marker(struct event_log *log, int64_t time_ns, const char *name,
                          const struct context *labels, const struct context *attributes)
{
    struct profile *profile = begin_adding(log);
    struct marker marker = { .time_ns = time_ns, .name = profile_add_string(profile, name) };
    marker.labels = add_context(profile, labels);
    marker.attributes = add_context(profile, attributes);
    vec_push(&profile->events.markers, marker);
    end_adding(log);
}

void event_log_add_level(struct event_log *log, int64_t time_ns, const char *name, const char *unit,
                         int64_t value, const struct context *labels)
{
    struct profile *profile = begin_adding(log);
    struct level level = { time_ns, value, .name = profile_add_string(profile, name) };
    level.unit = profile_add_string(profile, unit);
    level.labels = add_context(profile, labels);
    vec_push(&profile->events.levels, level);
    end_adding(log);
}

void event_log_count_lost(struct event_log *log, int64_t spans, int64_t markers)
{
    struct events *events = &begin_adding(log)->events;
    events->lost_spans = value_add(events->lost_spans, spans);
    events->dropped_markers = value_add(events->dropped_markers, markers);
}

void event_log_set_aside(struct event_log *log)
{
    move_events(&log->recent, &log->aside);
    compact(&log->aside);
    log->compacted_bytes = 0;
}

void event_log_bring_back(struct event_log *log)
{
    if (!log->aside)
        return;
    move_events(&log->recent, &log->aside);
    log->recent = take_pointer(log->aside);
}

void event_log_clear(struct event_log *log)
{
    profile_free(log->recent);
    profile_free(log->aside);
    *log = (struct event_log){ 0 };
}

/* As on samples, each replaces a label with the same key. */
static uint32_t add_own_labels(struct copier *copier, const struct event_ref *event,
                               const void *context)
{
    const vec_text *own = context;
    struct label_set set = profile_label_set(copier->to, copier_label_set(copier, event->labels));
    AUTO(vec_release) VEC(struct label) labels = { 0 };
    vec_append(&labels, set.labels, set.len);
    vec_for_each(label, own) {
        const char *equals = strchr(*label, '=');
        AUTO_FREE char *key = alloc_printf("%.*s", (int)(equals - *label), *label);
        struct label given = profile_text_label(copier->to, key, equals + 1);
        size_t i = 0;
        while (i < labels.len && labels.items[i].key != given.key)
            i++;
        if (i < labels.len)
            labels.items[i] = given;
        else
            vec_push(&labels, given);
    }
    return profile_add_label_set(copier->to, labels.items, labels.len);
}

void event_log_export(const struct event_log *log, int64_t start_ns, const vec_text *labels,
                      struct profile *profile)
{
    if (!log->recent)
        return;
    AUTO(copier_free) struct copier copier = { log->recent, profile };
    copier_events(&copier, &(struct event_copy){ .shift_ns = -start_ns,
                                                 .relabel = labels->len ? add_own_labels : NULL,
                                                 .context = labels });
}

/* Numbers stay below 2^53, which is as far as the page's JavaScript counts exactly. */
uint64_t event_log_first_span_number(void)
{
    const uint64_t block = 1000000000, block_count = 8000000;
    uint64_t random = 0;
    TEMP_FAILURE_RETRY(getrandom(&random, sizeof(random), GRND_INSECURE));
    return (1 + random % block_count) * block + 1;
}
