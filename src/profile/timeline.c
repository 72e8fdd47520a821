/* Sorts samples into tracks, and follows the calls that begin and end between them. */
#include "profile/timeline.h"

#include "base/clock.h"
#include "base/pattern.h"

/* A sample of bytes marks an instant. It is drawn this long, or until the thread's next. */
static const int64_t instant_ns = NS_PER_MS;

/*
 * A thread that is pre-empted or moves to another CPU misses ticks. A function that is on the stack
 * before and after a pause of up to this, or of two periods, stays one call.
 */
static const int64_t brief_pause_ns = 10 * NS_PER_MS;

static void find_tracks(struct timeline *timeline, const struct profile *profile)
{
    AUTO(interner_free) struct interner threads = { 0 };
    for (uint32_t set = 0; set < interner_count(&profile->label_sets); set++) {
        /* Strings are interned, so equal labels are equal pointers. */
        const char *pid = profile_label(profile, set, LABEL_PID);
        const char *tid = profile_label(profile, set, LABEL_TID);
        const char *key[] = { pid ? pid : profile_label(profile, set, LABEL_PROCESS),
                              tid ? tid : profile_label(profile, set, LABEL_THREAD) };
        vec_push(&timeline->track_of_labels, interner_add(&threads, key, sizeof(key)));
    }
    vec_resize(&timeline->tracks, interner_count(&threads));
}

static int compare_ticks(const void *left, const void *right)
{
    const struct tick *a = left, *b = right;
    return a->track != b->track         ? COMPARE(a->track, b->track)
           : a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
                                        : COMPARE(a->sample, b->sample);
}

static void add_ticks(struct timeline *timeline, const struct display *display)
{
    const struct profile *profile = display->profile;
    const struct measure *measure = &display->measure;
    /* Where samples come at uneven intervals, their CPU time says how long each lasted. */
    int cpu = strcmp(measure->name, "samples") == 0 ? profile_find_metric(profile, "cpu") : -1;
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const struct sample *sample = profile_sample(profile, id);
        int64_t value = display_value(display, id);
        if (value <= 0 || sample->time_ns < 0)
            continue;
        int64_t duration_ns = measure->quantity == QUANTITY_BYTES ? instant_ns
                              : cpu >= 0 && profile_values(profile, id)[cpu] > 0
                                  ? profile_values(profile, id)[cpu]
                                  : measure_duration_ns(measure, value);
        vec_push(&timeline->ticks, { sample->time_ns, value_add(sample->time_ns, duration_ns), id,
                                     timeline->track_of_labels.items[sample->labels] });
    }
    vec_sort(&timeline->ticks, compare_ticks);
}

/*
 * The times of samples are estimates. Where two overlap, the later one moves, so that a long wait
 * keeps its length. A gap of under half a sample, or half a period, is none.
 */
static void meet_next(struct tick *tick, struct tick *next, int64_t period_ns, bool are_instants)
{
    int64_t gap_ns = next->start_ns - tick->end_ns, slack_ns = tick->end_ns - tick->start_ns;
    if (period_ns < slack_ns)
        slack_ns = period_ns;
    if (gap_ns < -slack_ns / 2 && !are_instants) {
        next->start_ns = tick->end_ns;
        next->end_ns = value_add(next->end_ns, -gap_ns);
    } else if (gap_ns <= slack_ns / 2) {
        tick->end_ns = next->start_ns;
    }
}

void timeline_build(struct timeline *timeline, const struct display *display)
{
    const struct profile *profile = display->profile;
    find_tracks(timeline, profile);
    add_ticks(timeline, display);
    int64_t period_ns = profile->period_ns ? profile->period_ns : NS_PER_MS;
    for (size_t i = 0; i < timeline->ticks.len; i++) {
        struct tick *tick = &timeline->ticks.items[i];
        struct track *track = &timeline->tracks.items[tick->track];
        if (!track->tick_count++)
            track->first_tick = i;
        track->total = value_add(track->total, display_value(display, tick->sample));
        if (i + 1 < timeline->ticks.len && tick[1].track == tick->track) {
            meet_next(tick, tick + 1, period_ns, display->measure.quantity == QUANTITY_BYTES);
            continue;
        }
        uint32_t labels = profile_sample(profile, tick->sample)->labels;
        track->process = profile_label(profile, labels, LABEL_PROCESS);
        track->pid = profile_label(profile, labels, LABEL_PID);
        track->thread = profile_label(profile, labels, LABEL_THREAD);
        track->tid = profile_label(profile, labels, LABEL_TID);
    }
}

void timeline_free(struct timeline *timeline)
{
    vec_free(&timeline->ticks);
    vec_free(&timeline->tracks);
    vec_free(&timeline->track_of_labels);
}

int call_finder_init(struct call_finder *finder, struct display *display, struct error *err)
{
    finder->display = display;
    vec_resize(&finder->is_selected, display->names.len);
    vec_for_each(expression, &display->shaping->selects) {
        AUTO(pattern_freep) struct pattern *pattern = pattern_new(*expression, err);
        for (uint32_t id = 0; id < display->names.len; id++) {
            const struct name *name = display_name(display, id);
            int match = pattern ? pattern_match(pattern, name->text, name->size, err) : -1;
            if (match < 0)
                return error_prefix(err, "--select");
            finder->is_selected.items[id] |= match;
        }
    }
    return 0;
}

void call_finder_free(struct call_finder *finder)
{
    vec_free(&finder->is_selected);
    vec_free(&finder->calls);
    vec_free(&finder->open);
}

static void close_calls(struct call_finder *finder, size_t depth, int64_t end_ns)
{
    while (finder->open.len > depth) {
        struct timed_call *call = &finder->calls.items[finder->open.items[--finder->open.len]];
        call->end_ns = end_ns;
        call->is_kept = end_ns - call->start_ns >= finder->display->shaping->threshold_ns ||
                        finder->is_selected.items[call->name];
        if (call->parent != CALL_NO_PARENT) {
            struct timed_call *parent = &finder->calls.items[call->parent];
            parent->value = value_add(parent->value, call->value);
        }
    }
}

void call_finder_run(struct call_finder *finder, const struct timeline *timeline,
                     const struct track *track, bool with_head)
{
    vec_u32 *open = &finder->open;
    finder->calls.len = 0;
    int64_t now_ns = 0, period_ns = finder->display->profile->period_ns;
    int64_t pause_ns =
        period_ns > brief_pause_ns / 2 ? value_add(period_ns, period_ns) : brief_pause_ns;
    for (size_t i = 0; i < track->tick_count; i++) {
        const struct tick *tick = &timeline->ticks.items[track->first_tick + i];
        struct path path = display_path(finder->display, tick->sample);
        size_t skipped = with_head ? 0 : path.task_len - (path.task_len == path.len);
        const uint32_t *names = path.names + skipped;
        size_t len = path.len - skipped, shared = 0;
        while (tick->start_ns - now_ns <= pause_ns && shared < open->len && shared < len &&
               finder->calls.items[open->items[shared]].name == names[shared])
            shared++;
        close_calls(finder, shared, now_ns);
        for (size_t depth = shared; depth < len; depth++) {
            vec_push(&finder->calls, { .start_ns = tick->start_ns,
                                       .name = names[depth],
                                       .parent = depth ? open->items[depth - 1] : CALL_NO_PARENT,
                                       .depth = (uint32_t)depth });
            vec_push(open, (uint32_t)finder->calls.len - 1);
        }
        struct timed_call *leaf = &finder->calls.items[open->items[len - 1]];
        leaf->value = value_add(leaf->value, display_value(finder->display, tick->sample));
        now_ns = tick->end_ns;
    }
    close_calls(finder, 0, now_ns);
}
