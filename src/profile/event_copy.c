/* Translates each event's ids and times. */
#include "profile/event_copy.h"

#include "profile/event_limits.h"
#include "profile/levels.h"

/* Returns false if the event is left out. */
static bool relabel(struct copier *copier, const struct event_copy *how, struct event_ref event,
                    uint32_t *labels)
{
    *labels = how->relabel ? how->relabel(copier, &event, how->context)
                           : copier_label_set(copier, event.labels);
    return *labels != EVENT_LEFT_OUT;
}

static bool touches(const struct event_copy *how, int64_t start_ns, int64_t end_ns)
{
    return !how->cuts_time ||
           (start_ns < how->to_ns && (end_ns > how->from_ns || start_ns >= how->from_ns));
}

static void copy_span(struct copier *copier, const struct event_copy *how, struct span span)
{
    if (!touches(how, span.start_ns, span.end_ns) ||
        !relabel(copier, how, (struct event_ref){ EVENT_SPAN, span.labels, span.number },
                 &span.labels))
        return;
    span.attributes = copier_label_set(copier, span.attributes);
    span.start_ns = value_add(span.start_ns, how->shift_ns);
    span.end_ns = value_add(span.end_ns, how->shift_ns);
    vec_push(&copier->to->events.spans, span);
}

static void copy_sum(struct copier *copier, const struct event_copy *how, struct span_sum sum)
{
    if (!touches(how, sum.start_ns, sum.end_ns) ||
        !relabel(copier, how, (struct event_ref){ EVENT_SPAN_SUM, sum.labels }, &sum.labels))
        return;
    copier->to->events.are_counts_uncertain |=
        how->cuts_time && (sum.start_ns < how->from_ns || sum.end_ns > how->to_ns);
    sum.start_ns = value_add(sum.start_ns, how->shift_ns);
    sum.end_ns = value_add(sum.end_ns, how->shift_ns);
    vec_push(&copier->to->events.span_sums, sum);
}

static void copy_marker(struct copier *copier, const struct event_copy *how, struct marker marker)
{
    if (!touches(how, marker.time_ns, marker.time_ns) ||
        !relabel(copier, how, (struct event_ref){ EVENT_MARKER, marker.labels }, &marker.labels))
        return;
    marker.name = copier_string(copier, marker.name);
    marker.attributes = copier_label_set(copier, marker.attributes);
    marker.time_ns = value_add(marker.time_ns, how->shift_ns);
    vec_push(&copier->to->events.markers, marker);
}

static void copy_levels(struct copier *copier, const struct event_copy *how)
{
    AUTO(vec_release) vec_level levels = { 0 };
    vec_append(&levels, copier->from->events.levels.items, copier->from->events.levels.len);
    if (how->cuts_time)
        levels_sort(&levels);
    for (size_t i = 0; i < levels.len; i++) {
        struct level level = levels.items[i];
        const struct level *next = &levels.items[i + 1];
        if (how->cuts_time && level.time_ns < how->from_ns &&
            (i + 1 == levels.len || !levels_share_series(&level, next) ||
             next->time_ns > how->from_ns))
            level.time_ns = how->from_ns;
        if (!touches(how, level.time_ns, level.time_ns) ||
            !relabel(copier, how, (struct event_ref){ EVENT_LEVEL, level.labels }, &level.labels))
            continue;
        level.name = copier_string(copier, level.name);
        level.unit = copier_string(copier, level.unit);
        level.time_ns = value_add(level.time_ns, how->shift_ns);
        vec_push(&copier->to->events.levels, level);
    }
}

void copier_events(struct copier *copier, const struct event_copy *how)
{
    static const struct event_copy as_it_is;
    how = how ?: &as_it_is;
    const struct events *from = &copier->from->events;
    struct events *to = &copier->to->events;
    vec_for_each(span, &from->spans)
        copy_span(copier, how, *span);
    vec_for_each(sum, &from->span_sums)
        copy_sum(copier, how, *sum);
    vec_for_each(marker, &from->markers)
        copy_marker(copier, how, *marker);
    to->dropped_markers = value_add(to->dropped_markers, from->dropped_markers);
    to->lost_spans = value_add(to->lost_spans, from->lost_spans);
    to->are_counts_uncertain |= from->are_counts_uncertain;
    copy_levels(copier, how);
    to->thinned_levels = to->thinned_levels ?: from->thinned_levels;
    events_limit(copier->to);
}
