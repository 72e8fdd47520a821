/* Arithmetic on spans, and their index. */
#include "profile/spans.h"

#include <sys/param.h>

int64_t span_duration(const struct span *span)
{
    int64_t duration_ns;
    return __builtin_sub_overflow(span->end_ns, span->start_ns, &duration_ns) ? INT64_MAX
                                                                              : duration_ns;
}

const char *span_name(const struct profile *profile, const struct span *span)
{
    return profile_label(profile, span->labels, LABEL_SPAN) ?: "";
}

struct span_sum span_sum_of(const struct span *span)
{
    return (struct span_sum){
        .count = 1,
        .duration_ns = span_duration(span),
        .longest_ns = span_duration(span),
        .start_ns = span->start_ns,
        .end_ns = span->end_ns,
        .labels = span->labels,
        .is_nested = span->parent != 0,
    };
}

void span_sum_add(struct span_sum *sum, const struct span_sum *more)
{
    sum->start_ns = sum->count ? MIN(sum->start_ns, more->start_ns) : more->start_ns;
    sum->end_ns = sum->count ? MAX(sum->end_ns, more->end_ns) : more->end_ns;
    sum->count = value_add(sum->count, more->count);
    sum->duration_ns = value_add(sum->duration_ns, more->duration_ns);
    sum->longest_ns = MAX(sum->longest_ns, more->longest_ns);
}

void spans_index(const struct profile *profile, struct map *index)
{
    vec_for_each(span, &profile->events.spans)
        if (span->number)
            map_insert(index, span->number, NULL)->pointer = span;
}

uint64_t spans_number_of(const struct profile *profile, uint32_t labels)
{
    const struct label *label = profile_find_label(profile, labels, LABEL_SPAN_NUMBER);
    return label ? (uint64_t)label->number : 0;
}

const struct label *spans_find_attribute(const struct profile *profile, const struct map *index,
                                         uint64_t number, const char *key)
{
    const struct span *span = map_pointer(index, number);
    for (int depth = 0; span && depth < MAX_SPAN_DEPTH; depth++) {
        const struct label *attribute = profile_find_label(profile, span->attributes, key);
        if (attribute)
            return attribute;
        span = map_pointer(index, span->parent);
    }
    return NULL;
}
