/* Adds samples and spans to the rows of their values. */
#include "analysis/groups.h"

#include "profile/facts.h"
#include "profile/spans.h"

struct finder {
    struct groups *groups;
    const struct profile *profile;
    const char *key;
    struct map row_of_value;
};

static void finder_free(struct finder *finder)
{
    map_free(&finder->row_of_value);
}

static struct group *row_of(struct finder *finder, uint32_t labels)
{
    const char *value = profile_label(finder->profile, labels, finder->key);
    bool is_new;
    /* Strings are interned, so equal values are equal pointers. */
    struct map_entry *entry = map_insert(&finder->row_of_value, (uintptr_t)value, &is_new);
    if (is_new) {
        entry->value = finder->groups->rows.len;
        vec_push(&finder->groups->rows, { value });
    }
    return &finder->groups->rows.items[entry->value];
}

static void add_spans(struct finder *finder, const struct span_sum *spans)
{
    bool wants_roots = strcmp(finder->key, LABEL_ROOT_SPAN) == 0;
    finder->groups->has_nested |= spans->is_nested && !wants_roots;
    if ((!wants_roots || !spans->is_nested) &&
        profile_label(finder->profile, spans->labels, finder->key))
        span_sum_add(&row_of(finder, spans->labels)->spans, spans);
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    if (!a->value || !b->value)
        return COMPARE(!a->value, !b->value);
    return a->cost != b->cost ? COMPARE(b->cost, a->cost) : strcmp(a->value, b->value);
}

bool groups_key_names_spans(const char *key)
{
    return strcmp(key, LABEL_SPAN) == 0 || strcmp(key, LABEL_ROOT_SPAN) == 0;
}

void groups_find(struct groups *groups, const struct profile *profile, uint32_t metric,
                 const char *key)
{
    AUTO(finder_free) struct finder finder = { groups, profile, key };
    int cpu = profile_find_metric(profile, "cpu");
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const int64_t *values = profile_values(profile, id);
        if (!values[metric])
            continue;
        struct group *row = row_of(&finder, profile_sample(profile, id)->labels);
        row->cost = value_add(row->cost, values[metric]);
        row->cpu_ns = value_add(row->cpu_ns, cpu < 0 ? 0 : values[cpu]);
        groups->total = value_add(groups->total, values[metric]);
    }
    const struct events *events = &profile->events;
    /* Then it also holds what spans have left that ended before the profile began. */
    bool is_carried_over =
        profile->metrics.items[metric].traits.over_time == OVER_TIME_LAST_STANDS &&
        profile_fact(profile, FACT_LIVE_SINCE);
    if (groups_key_names_spans(key) && events_has_spans(events) && !events->are_counts_uncertain &&
        !is_carried_over) {
        groups->counts_spans = true;
        vec_for_each(span, &events->spans) {
            struct span_sum one = span_sum_of(span);
            add_spans(&finder, &one);
        }
        vec_for_each(sum, &events->span_sums)
            add_spans(&finder, sum);
    }
    vec_sort(&groups->rows, compare_groups);
}

void groups_free(struct groups *groups)
{
    vec_free(&groups->rows);
}
