/* Copies the samples of one command, and gives each command its part of the counts. */
#include "profile/command_run.h"

#include <math.h>

#include "base/clock.h"
#include "profile/count_fields.h"
#include "profile/event_copy.h"
#include "profile/measure.h"

/* A shell that only starts programs stays below one of these. */
#define BUSY_SHELL_NS (20 * NS_PER_MS)
#define BUSY_SHELL_SHARE 0.02
/* The kernel's sum lacks the children of a process that ignores SIGCHLD. */
#define LEAST_USAGE_SHARE 0.8

struct cpu_time {
    double all_ns, shell_ns;
};

static bool is_shell(const struct profile *recording, uint32_t sample)
{
    return profile_label(recording, profile_sample(recording, sample)->labels, LABEL_SHELL);
}

/* 0 stands for any run. */
static bool labels_are_of_run(const struct profile *recording, uint32_t labels, size_t run)
{
    const char *label = profile_label(recording, labels, LABEL_RUN);
    return !run || (label && strtoul(label, NULL, 10) == run);
}

static bool is_of_run(const struct profile *recording, uint32_t sample, size_t run)
{
    return labels_are_of_run(recording, profile_sample(recording, sample)->labels, run);
}

static uint32_t relabel_event(struct copier *copier, const struct event_ref *event,
                              const void *context)
{
    size_t run = *(const size_t *)context;
    uint32_t labels = event->labels;
    if (profile_label(copier->from, labels, LABEL_SHELL) ||
        !labels_are_of_run(copier->from, labels, run))
        return EVENT_LEFT_OUT;
    labels = copier_label_set(copier, labels);
    return run ? profile_add_run_label(copier->to, labels, 1) : labels;
}

static void copy_events(struct copier *copier, size_t run)
{
    copier_events(copier, &(struct event_copy){ .relabel = relabel_event, .context = &run });
}

static struct cpu_time sampled_cpu_time(const struct profile *recording, size_t run)
{
    struct cpu_time time = { 0 };
    int metric = profile_find_metric(recording, "cpu");
    for (uint32_t id = 0; metric >= 0 && id < profile_sample_count(recording); id++) {
        if (!is_of_run(recording, id, run))
            continue;
        double value = (double)profile_values(recording, id)[metric];
        time.all_ns += value;
        time.shell_ns += is_shell(recording, id) ? value : 0;
    }
    return time;
}

static void note_busy_shell(struct profile *part, struct cpu_time time)
{
    if (time.shell_ns > BUSY_SHELL_NS && time.shell_ns > BUSY_SHELL_SHARE * time.all_ns)
        profile_add_notice(part, "a command does work in shell code of its own, which is not "
                                 "compared; to have it compared, move it into a script");
}

struct profile *command_run_alone(const struct profile *recording)
{
    AUTO(copier_free) struct copier copier = copier_start(recording);
    struct profile *part = copier.to;
    for (uint32_t id = 0; id < profile_sample_count(recording); id++)
        if (!is_shell(recording, id))
            profile_add_sample(part, copier_sample(&copier, id), profile_values(recording, id));
    copy_events(&copier, 0);
    note_busy_shell(part, sampled_cpu_time(recording, 0));
    return part;
}

static struct profile *copy_cpu_time(const struct profile *recording, size_t run, double scale)
{
    struct profile *part = profile_new();
    AUTO(copier_free) struct copier copier = { recording, part };
    copier_description(&copier);
    profile_add_metric(part, "cpu", "nanoseconds");
    int metric = profile_find_metric(recording, "cpu");
    for (uint32_t id = 0; id < profile_sample_count(recording); id++) {
        int64_t value = value_round((double)profile_values(recording, id)[metric] * scale);
        if (!value || !is_of_run(recording, id, run) || is_shell(recording, id))
            continue;
        struct sample sample = copier_sample(&copier, id);
        sample.labels = profile_add_run_label(part, sample.labels, 1);
        profile_add_sample(part, sample, &value);
    }
    copy_events(&copier, run);
    return part;
}

static uint64_t take_share(enum count_rule rule, uint64_t *count, double share)
{
    if (rule != COUNT_DIVIDED)
        return *count;
    uint64_t taken = (uint64_t)llround((double)*count * share);
    *count -= taken;
    return taken;
}

/* Nothing says whose a lost or missed sample was, so the counts are divided as the CPU time is. */
static struct sample_counts take_sample_counts(struct sample_counts *rest, double share)
{
    struct sample_counts taken = { 0 };
#define COUNT_FIELD(member, stored, rule) taken.member = take_share(rule, &rest->member, share);
#include "profile/count_fields.def"
#undef COUNT_FIELD
    for (size_t end = 0; end < STACK_END_COUNT; end++)
        taken.kept_by_end[end] = take_share(COUNT_DIVIDED, &rest->kept_by_end[end], share);
    for (size_t cause = 0; cause < MISS_CAUSE_COUNT; cause++)
        taken.missed_by_cause[cause] =
            take_share(COUNT_DIVIDED, &rest->missed_by_cause[cause], share);
    return taken;
}

void command_run_split(const struct profile *recording, const struct run usage[2],
                       bool trusts_usage, struct profile *parts[2])
{
    struct cpu_time sampled[] = { sampled_cpu_time(recording, 1), sampled_cpu_time(recording, 2) };
    for (size_t i = 0; i < 2; i++)
        trusts_usage &= sampled[i].all_ns > 0 &&
                        (double)usage[i].cpu_ns >= LEAST_USAGE_SHARE * sampled[i].all_ns;
    for (size_t i = 0; i < 2; i++) {
        double scale = trusts_usage ? (double)usage[i].cpu_ns / sampled[i].all_ns : 1;
        parts[i] = copy_cpu_time(recording, i + 1, scale);
        note_busy_shell(parts[i], sampled[i]);
        /* Its wall time holds the other's turns, and so is unknown. */
        parts[i]->runs.len = 0;
        vec_push(&parts[i]->runs, { .cpu_ns = usage[i].cpu_ns, .peak_bytes = usage[i].peak_bytes });
    }
    parts[0]->counts = take_sample_counts(
        &parts[1]->counts, sampled[0].all_ns / fmax(1, sampled[0].all_ns + sampled[1].all_ns));
}
