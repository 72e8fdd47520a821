/*
 * Goes through a run in steps of a few milliseconds, and shares each step out among the threads.
 * A busy thread that sleeps, or waits for a disk or a lock, takes its share beside those that run.
 * Any other wait gets only time that nobody else claims. docs/verdicts.md has the rules.
 */
#include "analysis/waiting.h"

#include <math.h>
#include <sys/param.h>

#include "analysis/wait_kind.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/map.h"
#include "profile/copier.h"

#define STEP_NS (5 * NS_PER_MS) /* a few times the precision with which waits are placed */

/* A thread that runs for less of its life is in the background, where a wait delays nothing. */
#define BUSY_SHARE 0.25
#define CONTENDING_SHARE 0.05 /* for a lock, since many threads may queue for one */
#define IDLE_SHARE 0.05       /* below it, even its waiting for a CPU is no sign of work */

struct thread {
    int64_t start_ns, end_ns;
    double running_ns, queued_ns, blocked_ns;
};

/* All that one thread waited with one stack. */
struct wait {
    uint32_t thread;
    enum wait_kind kind;
    bool is_for_cpu; /* of an idle thread: it can explain a stall, but never counts */
    bool holds_up_work;
    double total_ns, stalled_ns; /* the second is the part during which nothing else claims time */
};

#define NO_WAIT UINT32_MAX

/* One stretch of a wait, or a thread's whole life. */
struct stay {
    int64_t start_ns, end_ns;
    uint32_t wait, sample;
};

typedef VEC(struct stay) vec_stay;

struct timeline {
    VEC(struct thread) threads;
    VEC(struct wait) waits;
    vec_stay stays;
    int64_t end_ns;
    double running_ns;
    double *waiting_ns; /* by sample */
};

struct step {
    int64_t start_ns, end_ns;
    vec_stay stays;   /* that reach into it */
    double active_ns; /* running or waiting for a CPU, over all threads */
    double held_ns;   /* in waits that hold up work */
};

static void timeline_free(struct timeline *timeline)
{
    vec_free(&timeline->threads);
    vec_free(&timeline->waits);
    vec_free(&timeline->stays);
    free(timeline->waiting_ns);
}

static int by_start(const void *left, const void *right)
{
    const struct stay *a = left, *b = right;
    return COMPARE(a->start_ns, b->start_ns);
}

static void add_stay(struct timeline *timeline, struct map *wait_ids, const struct profile *run,
                     uint32_t thread, struct stay stay)
{
    const struct sample *sample = profile_sample(run, stay.sample);
    bool added, is_for_cpu = sample_is_queued(run, sample);
    uint64_t key = ((uint64_t)thread << 1 | is_for_cpu) << 32 | sample->stack;
    struct map_entry *entry = map_insert(wait_ids, key, &added);
    if (added) {
        entry->value = timeline->waits.len;
        vec_push(&timeline->waits,
                 (struct wait){ thread, is_for_cpu ? WAIT_OTHER : wait_kind_of(run, sample),
                                is_for_cpu });
    }
    stay.wait = (uint32_t)entry->value;
    timeline->waits.items[stay.wait].total_ns += (double)(stay.end_ns - stay.start_ns);
    vec_push(&timeline->stays, stay);
}

struct off_cpu {
    uint32_t thread;
    struct stay stay;
};

static void read_samples(struct timeline *timeline, const struct profile *run, int wall)
{
    AUTO(interner_free) struct interner tids = { 0 };
    AUTO(map_free) struct map wait_ids = { 0 };
    AUTO(vec_release) VEC(struct off_cpu) off_cpu = { 0 };
    for (uint32_t id = 0; id < profile_sample_count(run); id++) {
        const struct sample *sample = profile_sample(run, id);
        const char *tid = profile_label(run, sample->labels, LABEL_TID);
        int64_t wall_ns = profile_values(run, id)[wall];
        if (!tid || wall_ns <= 0)
            continue;
        struct stay stay = { sample->time_ns, sample->time_ns + wall_ns, .sample = id };
        uint32_t number = interner_add_text(&tids, tid);
        if (number >= timeline->threads.len)
            vec_push(&timeline->threads, (struct thread){ stay.start_ns, stay.end_ns });
        struct thread *thread = &timeline->threads.items[number];
        thread->start_ns = MIN(thread->start_ns, stay.start_ns);
        thread->end_ns = MAX(thread->end_ns, stay.end_ns);
        double *sum = sample_is_blocked(run, sample)  ? &thread->blocked_ns
                      : sample_is_queued(run, sample) ? &thread->queued_ns
                                                      : &thread->running_ns;
        *sum += (double)wall_ns;
        if (sum != &thread->running_ns)
            vec_push(&off_cpu, { number, stay });
    }
    vec_for_each(each, &off_cpu) {
        const struct thread *thread = &timeline->threads.items[each->thread];
        if (thread->running_ns < IDLE_SHARE * (thread->running_ns + thread->blocked_ns) ||
            sample_is_blocked(run, profile_sample(run, each->stay.sample)))
            add_stay(timeline, &wait_ids, run, each->thread, each->stay);
    }
}

static bool holds_up_work(enum wait_kind kind, const struct thread *thread)
{
    /* On a crowded machine a lock's holder waits for a CPU too, which stretches both sides alike.
     */
    double busy_ns = thread->running_ns + (kind == WAIT_LOCK ? thread->queued_ns : 0);
    double share = busy_ns / (busy_ns + thread->blocked_ns);
    return kind == WAIT_LOCK ? share >= CONTENDING_SHARE
                             : (kind == WAIT_SLEEP || kind == WAIT_DISK) && share >= BUSY_SHARE;
}

static void build_timeline(struct timeline *timeline, const struct profile *run, int wall)
{
    timeline->waiting_ns = alloc_zeroed(profile_sample_count(run) + 1, sizeof(double));
    read_samples(timeline, run, wall);
    vec_for_each(wait, &timeline->waits)
        wait->holds_up_work = holds_up_work(wait->kind, &timeline->threads.items[wait->thread]);
    vec_for_each(thread, &timeline->threads) {
        vec_push(&timeline->stays, (struct stay){ thread->start_ns, thread->end_ns, NO_WAIT });
        timeline->running_ns += thread->running_ns;
        timeline->end_ns = MAX(timeline->end_ns, thread->end_ns);
    }
    vec_sort(&timeline->stays, by_start);
    /* Nobody waits for a daemon that outlives the command. */
    if (run->runs.len && timeline->stays.len)
        timeline->end_ns =
            MIN(timeline->end_ns, timeline->stays.items[0].start_ns + run->runs.items[0].wall_ns);
}

static double overlap_ns(const struct step *step, const struct stay *stay)
{
    return (double)(MIN(step->end_ns, stay->end_ns) - MAX(step->start_ns, stay->start_ns));
}

static double unclaimed_ns(const struct step *step)
{
    return fmax(0, (double)(step->end_ns - step->start_ns) - step->active_ns - step->held_ns);
}

static void for_each_step(struct timeline *timeline,
                          void (*visit)(struct timeline *, struct step *))
{
    struct step step = { 0 };
    const struct stay *next = timeline->stays.items, *end = next + timeline->stays.len;
    for (; step.start_ns < timeline->end_ns; step.start_ns = step.end_ns) {
        step.end_ns = MIN(step.start_ns + STEP_NS, timeline->end_ns);
        size_t kept = 0;
        for (; next < end && next->start_ns < step.end_ns; next++)
            vec_push(&step.stays, *next);
        vec_for_each(stay, &step.stays)
            if (stay->end_ns > step.start_ns)
                step.stays.items[kept++] = *stay;
        step.stays.len = kept;

        step.active_ns = step.held_ns = 0;
        vec_for_each(stay, &step.stays) {
            double ns = overlap_ns(&step, stay);
            step.active_ns += stay->wait == NO_WAIT ? ns : -ns;
            if (stay->wait != NO_WAIT && timeline->waits.items[stay->wait].holds_up_work)
                step.held_ns += ns;
        }
        visit(timeline, &step);
    }
    vec_free(&step.stays);
}

static void add_stalled_time(struct timeline *timeline, struct step *step)
{
    vec_for_each(stay, &step->stays)
        if (stay->wait != NO_WAIT)
            timeline->waits.items[stay->wait].stalled_ns +=
                fmin(unclaimed_ns(step), overlap_ns(step, stay));
}

/*
 * How likely the stay is what all the others wait for. An idle thread also waits while the rest
 * work, and the cause of a stall waits hardly longer than the stall lasts. In a run that is
 * nearly all stall, that tells little, and the thread that did the work is the likelier one.
 */
static double suspicion_of(const struct timeline *timeline, const struct stay *stay)
{
    static const double weights[] = {
        [WAIT_SLEEP] = 2, [WAIT_DISK] = 2,   [WAIT_LOCK] = 1.5,
        [WAIT_OTHER] = 1, [WAIT_PEER] = 0.1, [WAIT_CHILD] = 0,
    };
    if (stay->wait == NO_WAIT)
        return 0;
    const struct wait *wait = &timeline->waits.items[stay->wait];
    double work_share =
        timeline->threads.items[wait->thread].running_ns / fmax(1, timeline->running_ns);
    return wait->holds_up_work
               ? 0
               : weights[wait->kind] * (1 + work_share / 2) * wait->stalled_ns / wait->total_ns;
}

static int most_suspect_first(const void *left, const void *right, void *timeline)
{
    const struct stay *a = left, *b = right;
    int order = COMPARE(suspicion_of(timeline, b), suspicion_of(timeline, a));
    return order ? order : COMPARE(a->wait, b->wait);
}

static void share_out(struct timeline *timeline, struct step *step)
{
    double length_ns = (double)(step->end_ns - step->start_ns), left_ns = unclaimed_ns(step);
    double share = length_ns / fmax(length_ns, step->active_ns + step->held_ns);
    if (left_ns > 0 && step->stays.len)
        qsort_r(step->stays.items, step->stays.len, sizeof(struct stay), most_suspect_first,
                timeline);
    vec_for_each(stay, &step->stays) {
        if (stay->wait != NO_WAIT && timeline->waits.items[stay->wait].holds_up_work) {
            timeline->waiting_ns[stay->sample] += share * overlap_ns(step, stay);
        } else if (suspicion_of(timeline, stay) > 0) {
            double taken_ns = fmin(left_ns, overlap_ns(step, stay));
            if (!timeline->waits.items[stay->wait].is_for_cpu)
                timeline->waiting_ns[stay->sample] += taken_ns;
            left_ns -= taken_ns;
        }
    }
}

struct profile *waiting_measure(const struct profile *run, struct waiting_options options)
{
    int wall = profile_find_metric(run, METRIC_WALL);
    AUTO(timeline_free) struct timeline timeline = { 0 };
    build_timeline(&timeline, run, wall);
    for_each_step(&timeline, add_stalled_time);
    for_each_step(&timeline, share_out);

    AUTO(copier_free) struct copier copier = copier_start(run);
    struct profile *measured = copier.to;
    measured->has_timeline = options.keeps_times;
    uint32_t waiting = profile_add_metric(measured, METRIC_WAITING, "nanoseconds");
    uint32_t queued = profile_add_metric(measured, METRIC_QUEUED, "nanoseconds");
    for (uint32_t id = 0; id < profile_sample_count(run); id++) {
        int64_t values[PROFILE_MAX_METRICS];
        memcpy(values, profile_values(run, id), run->metrics.len * sizeof(*values));
        bool is_queued = sample_is_queued(run, profile_sample(run, id));
        values[waiting] = llround(timeline.waiting_ns[id]);
        values[queued] = is_queued ? values[wall] : 0;
        if (!options.keeps_all_threads &&
            (is_queued || sample_is_blocked(run, profile_sample(run, id))))
            values[wall] = values[waiting];
        struct sample sample = copier_sample(&copier, id);
        sample.time_ns = options.keeps_times ? sample.time_ns : SAMPLE_NO_TIME;
        profile_add_sample(measured, sample, values);
    }
    return measured;
}

/* Without runs, the profile is of a target that need not hold the children. */
static bool has_children(const struct profile *profile)
{
    AUTO(interner_free) struct interner pids = { 0 };
    for (uint32_t set = 0; set < interner_count(&profile->label_sets); set++)
        if (profile_label(profile, set, LABEL_PID))
            interner_add_text(&pids, profile_label(profile, set, LABEL_PID));
    return profile->runs.len && interner_count(&pids) > profile->runs.len;
}

void waiting_drop_waits_for_children(struct profile *profile)
{
    int wall = profile_find_metric(profile, METRIC_WALL);
    if (wall < 0 || !has_children(profile))
        return;
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const struct sample *sample = profile_sample(profile, id);
        if (sample_is_blocked(profile, sample) && wait_kind_of(profile, sample) == WAIT_CHILD)
            profile->values.items[(size_t)id * profile->metrics.len + (size_t)wall] = 0;
    }
}
