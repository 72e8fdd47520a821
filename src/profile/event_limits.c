/* Sums the spans that matter least, and thins out levels. */
#include "profile/event_limits.h"

#include <sys/param.h>

#include "base/map.h"
#include "profile/levels.h"
#include "profile/spans.h"

static int compare_sum_keys(const void *left, const void *right)
{
    const struct span_sum *a = left, *b = right;
    return a->labels != b->labels ? COMPARE(a->labels, b->labels)
                                  : COMPARE(a->is_nested, b->is_nested);
}

void events_join_sums(struct profile *profile)
{
    struct events *events = &profile->events;
    vec_sort(&events->span_sums, compare_sum_keys);
    size_t kept = 0;
    vec_for_each(sum, &events->span_sums) {
        if (kept && compare_sum_keys(&events->span_sums.items[kept - 1], sum) == 0)
            span_sum_add(&events->span_sums.items[kept - 1], sum);
        else
            events->span_sums.items[kept++] = *sum;
    }
    events->span_sums.len = kept;
}

/* The labels that say whose a span is, and its names. */
static uint32_t essential_labels(struct profile *profile, uint32_t labels, bool keeps_names)
{
    const char *const keys[] = { LABEL_RUN, LABEL_SHELL, LABEL_SPAN, LABEL_ROOT_SPAN,
                                 LABEL_PROCESS };
    struct label kept[ARRAY_LEN(keys)];
    size_t count = 0;
    for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
        const struct label *label = profile_find_label(profile, labels, keys[i]);
        if (label && (keeps_names || keys[i] == LABEL_RUN || keys[i] == LABEL_SHELL))
            kept[count++] = *label;
        else if (label && keys[i] != LABEL_PROCESS)
            kept[count++] = profile_text_label(profile, keys[i], SPAN_NAME_OTHER);
    }
    return profile_add_label_set(profile, kept, count);
}

static void coarsen_sums(struct profile *profile, size_t first, bool keeps_names)
{
    struct events *events = &profile->events;
    for (size_t i = first; i < events->span_sums.len; i++) {
        struct span_sum *sum = &events->span_sums.items[i];
        sum->labels = essential_labels(profile, sum->labels, keeps_names);
    }
    events_join_sums(profile);
}

static int compare_by_falling_count(const void *left, const void *right)
{
    const struct span_sum *a = left, *b = right;
    return COMPARE(b->count, a->count) ?: compare_sum_keys(a, b);
}

static void limit_sums(struct profile *profile)
{
    struct events *events = &profile->events;
    events_join_sums(profile);
    if (events->span_sums.len > MAX_SPAN_SUMS / 2)
        coarsen_sums(profile, 0, true);
    if (events->span_sums.len > MAX_SPAN_SUMS / 2) {
        vec_sort(&events->span_sums, compare_by_falling_count);
        coarsen_sums(profile, MAX_SPAN_SUMS / 4, false);
    }
    events->joined_sums = events->span_sums.len;
}

struct ranked_span {
    int64_t duration_ns;
    uint32_t index;
    uint32_t rank; /* how many spans of its name are longer */
};

static int compare_ranked_spans(const void *left, const void *right)
{
    const struct ranked_span *a = left, *b = right;
    return a->rank != b->rank                 ? COMPARE(a->rank, b->rank)
           : a->duration_ns != b->duration_ns ? COMPARE(b->duration_ns, a->duration_ns)
                                              : COMPARE(a->index, b->index);
}

void events_sum_spans(struct profile *profile, size_t kept)
{
    struct events *events = &profile->events;
    if (events->spans.len <= kept)
        return;
    AUTO(vec_release) VEC(struct ranked_span) ranked = { 0 };
    for (uint32_t i = 0; i < events->spans.len; i++)
        vec_push(&ranked, { span_duration(&events->spans.items[i]), i });
    vec_sort(&ranked, compare_ranked_spans);
    AUTO(map_free) struct map seen_of_name = { 0 };
    vec_for_each(each, &ranked) {
        const struct label *name =
            profile_find_label(profile, events->spans.items[each->index].labels, LABEL_SPAN);
        each->rank = (uint32_t)map_insert(&seen_of_name, name ? name->value : 0, NULL)->value++;
    }
    vec_sort(&ranked, compare_ranked_spans);

    vec_span spans = { 0 };
    vec_for_each(each, &ranked) {
        const struct span *span = &events->spans.items[each->index];
        if (spans.len < kept)
            vec_push(&spans, *span);
        else
            vec_push(&events->span_sums, span_sum_of(span));
    }
    vec_free(&events->spans);
    events->spans = spans;
    limit_sums(profile);
}

void events_limit(struct profile *profile)
{
    struct events *events = &profile->events;
    if (events->spans.len > MAX_SPANS)
        events_sum_spans(profile, MAX_SPANS / 4 * 3);
    /* Each run keeps a sum and each series a few levels, so with very many the limits give way. */
    if (events->span_sums.len > MAX(MAX_SPAN_SUMS, 2 * events->joined_sums))
        limit_sums(profile);
    if (events->markers.len > MAX_MARKERS) {
        events->dropped_markers =
            value_add(events->dropped_markers, (int64_t)events->markers.len - MAX_MARKERS);
        events->markers.len = MAX_MARKERS;
    }
    if (events->levels.len > MAX(MAX_LEVELS, 2 * events->thinned_levels)) {
        levels_thin(&events->levels, MAX_LEVELS / 2);
        events->thinned_levels = events->levels.len;
    }
}
