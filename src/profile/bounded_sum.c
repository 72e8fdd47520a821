/* Merges, and rebuilds the sum smaller when it has outgrown its bound. */
#include "profile/bounded_sum.h"

#include <inttypes.h>
#include <math.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "profile/event_copy.h"
#include "profile/event_limits.h"
#include "profile/levels.h"
#include "profile/merge.h"
#include "profile/notices.h"

size_t profile_footprint(const struct profile *profile)
{
    return interner_footprint(&profile->strings) + interner_footprint(&profile->modules) +
           interner_footprint(&profile->frames) + interner_footprint(&profile->stacks) +
           interner_footprint(&profile->label_sets) + interner_footprint(&profile->samples) +
           profile->values.len * sizeof(*profile->values.items) +
           profile->events.spans.len * sizeof(struct span) +
           profile->events.span_sums.len * sizeof(struct span_sum) +
           profile->events.markers.len * sizeof(struct marker) +
           profile->events.levels.len * sizeof(struct level);
}

static bool keeps_label(const struct profile *profile, const struct label *label,
                        enum detail detail)
{
    return detail >= DETAIL_NO_IDS
               ? !profile_label_traits(profile, label).is_dispensable
               : strcmp(profile_string(profile, label->key), LABEL_SPAN_NUMBER) != 0;
}

static uint32_t copy_labels(struct copier *copier, uint32_t id, enum detail detail)
{
    AUTO(vec_release) VEC(struct label) kept = { 0 };
    struct label_set set = profile_label_set(copier->from, id);
    for (const struct label *label = set.labels; label < set.labels + set.len; label++)
        if (keeps_label(copier->from, label, detail))
            vec_push(&kept, copier_label(copier, *label));
    return profile_add_label_set(copier->to, kept.items, kept.len);
}

/* A copy of the events alone, without single spans and markers, and with few levels. */
static struct profile *summarise_events(const struct profile *profile)
{
    const size_t level_count = 2000;
    AUTO(copier_free) struct copier copier = { profile, profile_new() };
    copier_events(&copier, NULL);
    struct events *events = &copier.to->events;
    events_sum_spans(copier.to, 0);
    events->dropped_markers = value_add(events->dropped_markers, (int64_t)events->markers.len);
    events->markers.len = 0;
    levels_thin(&events->levels, level_count);
    return copier.to;
}

/* Levels keep their ids, which tell one series from another. */
static uint32_t relabel(struct copier *copier, const struct event_ref *event, const void *context)
{
    return event->kind == EVENT_LEVEL
               ? copier_label_set(copier, event->labels)
               : copy_labels(copier, event->labels, *(const enum detail *)context);
}

static void copy_event_summary(const struct profile *from, struct profile *to, enum detail detail)
{
    AUTO(profile_freep) struct profile *summary = summarise_events(from);
    AUTO(copier_free) struct copier copier = { summary, to };
    copier_events(&copier, &(struct event_copy){ .relabel = relabel, .context = &detail });
    events_join_sums(to);
}

/* This and the next fill the copier's tables, so that samples are copied with the coarser entries.
 */
static void leave_out_labels(struct copier *copier, enum detail detail)
{
    for (uint32_t id = 0; id < profile_sample_count(copier->from); id++) {
        uint32_t labels = profile_sample(copier->from, id)->labels;
        uint32_t *slot = copier_slot(&copier->label_sets, labels);
        if (!*slot)
            *slot = 1 + copy_labels(copier, labels, detail);
    }
}

static void leave_out_lines(struct copier *copier)
{
    for (uint32_t id = 0; id < interner_count(&copier->from->frames); id++) {
        struct frame frame = copier_translate_frame(copier, id);
        frame.file_offset = 0;
        frame.line = 0;
        *copier_slot(&copier->frames, id) = 1 + profile_add_frame(copier->to, &frame);
    }
}

struct profile *profile_coarsen(const struct profile *profile, enum detail detail)
{
    AUTO(copier_free) struct copier copier = copier_start(profile);
    if (detail >= DETAIL_NO_TIMES)
        copier.to->has_timeline = false;
    if (detail >= DETAIL_NO_SINGLE_SPANS)
        leave_out_labels(&copier, detail);
    if (detail >= DETAIL_NO_LINES)
        leave_out_lines(&copier);
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        struct sample sample = copier_sample(&copier, id);
        if (!copier.to->has_timeline)
            sample.time_ns = SAMPLE_NO_TIME;
        profile_add_sample(copier.to, sample, profile_values(profile, id));
    }
    if (detail >= DETAIL_NO_SINGLE_SPANS)
        copy_event_summary(profile, copier.to, detail);
    else
        copier_events(&copier, NULL);
    return copier.to;
}

struct ranked_sample {
    uint32_t id;
    double share; /* the largest that it has of any metric */
};

typedef VEC(struct ranked_sample) vec_ranked_sample;

static int compare_by_falling_share(const void *left, const void *right)
{
    const struct ranked_sample *a = left, *b = right;
    return a->share != b->share ? COMPARE(b->share, a->share) : COMPARE(a->id, b->id);
}

static void rank_samples(const struct profile *profile, vec_ranked_sample *ranked)
{
    double totals[PROFILE_MAX_METRICS] = { 0 };
    for (uint32_t id = 0; id < profile_sample_count(profile); id++)
        for (size_t i = 0; i < profile->metrics.len; i++)
            totals[i] += fabs((double)profile_values(profile, id)[i]);
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        double share = 0;
        for (size_t i = 0; i < profile->metrics.len; i++)
            if (totals[i] > 0)
                share = fmax(share, fabs((double)profile_values(profile, id)[i]) / totals[i]);
        vec_push(ranked, { id, share });
    }
    vec_sort(ranked, compare_by_falling_share);
}

/*
 * Keeps the costliest stacks in half of the room, and counts the rest under one stack. Their labels
 * may take another quarter. The last quarter is left for what is added next.
 */
static struct profile *fold(const struct profile *profile, size_t max_bytes, uint64_t *folded)
{
    AUTO(vec_release) vec_ranked_sample ranked = { 0 };
    rank_samples(profile, &ranked);

    AUTO(copier_free) struct copier copier = copier_start(profile);
    struct profile *to = copier.to;
    uint32_t frame = profile_add_frame(
        to, &(struct frame){ .function = profile_add_string(to, FUNCTION_OTHER) });
    uint32_t other = profile_add_stack(to, &frame, 1);
    *folded = 0;
    copy_event_summary(profile, to, DETAIL_NO_IDS);
    vec_for_each(each, &ranked) {
        size_t used = profile_footprint(to);
        struct sample sample = { .stack = other, .time_ns = SAMPLE_NO_TIME };
        uint32_t labels = profile_sample(profile, each->id)->labels;
        if (used < max_bytes / 2)
            sample = copier_sample(&copier, each->id);
        else if (used < max_bytes / 4 * 3 || *copier_slot(&copier.label_sets, labels))
            sample.labels = copier_label_set(&copier, labels);
        profile_add_sample(to, sample, profile_values(profile, each->id));
        if (sample.stack == other)
            *folded += (uint64_t)profile_ticks(profile, each->id);
    }
    profile_add_notice(to, "to bound memory, the rarest stacks are counted as " FUNCTION_OTHER
                           "; choose a shorter time or a narrower target");
    return to;
}

static void replace(struct bounded_sum *sum, struct profile *smaller)
{
    profile_free(sum->profile);
    sum->profile = smaller;
}

static struct profile *round_times(const struct profile *profile, int64_t step_ns)
{
    AUTO(copier_free) struct copier copier = copier_start(profile);
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        struct sample sample = copier_sample(&copier, id);
        sample.time_ns -= sample.time_ns > 0 ? sample.time_ns % step_ns : 0;
        profile_add_sample(copier.to, sample, profile_values(profile, id));
    }
    copier_events(&copier, NULL);
    return copier.to;
}

/*
 * Rounds the samples' times down to a step, which doubles until a quarter of the room is free.
 * A doubled step holds whole earlier ones, so rounding again moves no sample out of its step.
 */
static void coarsen_times(struct bounded_sum *sum, size_t max_bytes)
{
    const int64_t first_step_ns = 125 * NS_PER_MS, most_steps = 512, fewest_steps = 16;
    int64_t duration_ns = sum->profile->duration_ns, step_ns = sum->step_ns ?: first_step_ns;
    while (duration_ns / step_ns > most_steps)
        step_ns *= 2;
    for (; duration_ns / step_ns >= fewest_steps; step_ns *= 2) {
        struct profile *rounded = round_times(sum->profile, step_ns);
        if (profile_footprint(rounded) > max_bytes / 4 * 3) {
            profile_free(rounded);
            continue;
        }
        replace(sum, rounded);
        sum->step_ns = step_ns;
        AUTO_FREE char *step = alloc_printf("%" PRId64, step_ns / NS_PER_MS);
        profile_set_fact(rounded, FACT_TIME_STEP, step);
        return;
    }
}

static void shrink(struct bounded_sum *sum, size_t max_bytes)
{
    if (sum->profile->has_timeline && profile_footprint(sum->profile) > max_bytes)
        coarsen_times(sum, max_bytes);
    static const char *const notices[DETAIL_NO_LINES + 1] = {
        [DETAIL_NO_SINGLE_SPANS] =
            "to bound memory, single spans and markers are left out; choose a shorter time",
        [DETAIL_NO_IDS] = "to bound memory, threads and ids are left out; choose a shorter time",
        [DETAIL_NO_LINES] = "to bound memory, lines are left out; choose a shorter time",
    };
    while (profile_footprint(sum->profile) > max_bytes && sum->detail < DETAIL_NO_LINES) {
        if (++sum->detail == DETAIL_NO_SINGLE_SPANS && events_are_empty(&sum->profile->events))
            continue;
        replace(sum, profile_coarsen(sum->profile, sum->detail));
        if (notices[sum->detail])
            profile_add_notice(sum->profile, notices[sum->detail]);
    }
    if (profile_footprint(sum->profile) > max_bytes)
        replace(sum, fold(sum->profile, max_bytes, &sum->folded));
}

int bounded_sum_add(struct bounded_sum *sum, const struct profile *more, size_t max_bytes,
                    struct error *err)
{
    if (!sum->profile) {
        sum->profile = profile_coarsen(more, sum->detail);
    } else {
        /* Merging leaves out times by itself. */
        AUTO(profile_freep)
        struct profile *coarse =
            sum->detail > DETAIL_NO_TIMES ? profile_coarsen(more, sum->detail) : NULL;
        if (profile_merge(sum->profile, coarse ? coarse : more, err) < 0)
            return -1;
        notices_condense(sum->profile);
    }
    shrink(sum, max_bytes);
    return 0;
}

void bounded_sum_add_slice(struct bounded_sum *sum, const struct profile *slice, size_t max_bytes)
{
    /* Whatever the wall clock has done in between, a slice follows the one before it. */
    struct profile placed = *slice;
    if (sum->profile)
        placed.start_unix_ns = sum->profile->start_unix_ns + sum->profile->duration_ns;
    struct error impossible;
    bounded_sum_add(sum, &placed, max_bytes, &impossible);
}

void bounded_sum_free(struct bounded_sum *sum)
{
    replace(sum, NULL);
}
