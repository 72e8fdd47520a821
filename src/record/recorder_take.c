/* Turns what the recorder has tallied into profiles: takes, checkpoints and spans. */
#include <sys/param.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/version.h"
#include "kernel/priority.h"
#include "kernel/support.h"
#include "profile/architecture.h"
#include "record/cut_advice.h"
#include "record/export_profile.h"
#include "record/loss_advice.h"
#include "record/recorder_state.h"

static struct sample_counts sample_counts_since_take(const struct recorder *recorder)
{
    struct sample_counts counts = recorder->pipeline.tally.counts;
    counts.throttles = recorder->pipeline.sideband.throttles;
    counts.lost_mapping_records = recorder->pipeline.sideband.lost_records;
    return counts;
}

struct sample_counts recorder_account(const struct recorder *recorder)
{
    struct sample_counts counts = sample_counts_since_take(recorder);
    sample_audit_add_losses(&recorder->audit, &counts);
    sample_counts_add(&counts, &recorder->taken);
    return counts;
}

static void add_facts(const struct recorder *recorder, struct profile *profile)
{
    const struct recorder_options *options = recorder->options;
    AUTO(buffer_free) struct buffer text = { 0 };
    target_describe(&options->target, &text);
    profile_set_fact(profile, "target", buffer_text(&text));
    struct utsname names;
    uname(&names);
    profile_set_fact(profile, "host", names.nodename);
    profile_set_fact(profile, "kernel", names.release);
    profile_set_fact(profile, FACT_ARCHITECTURE, ARCH_NAME);
    profile_set_fact(profile, "version", HOTWALK_VERSION);
    vec_for_each(label, &options->labels) {
        text.len = 0;
        buffer_add(&text, *label, strcspn(*label, "="));
        profile_set_fact(profile, buffer_text(&text), *label + text.len + 1);
    }
}

static void add_notices(struct recorder *recorder, struct profile *profile)
{
    struct loss_circumstances circumstances = { recorder->programs.ring_bytes,
                                                priority_take_delays(),
                                                recorder->cpus.ticks_when_idle };
    loss_advice_add_notices(&circumstances, profile);
    cut_advice_add_notices(&recorder->pipeline.tally, profile);
    target_labels_add_notices(&recorder->pipeline.tally.target_labels, profile);
    otel_add_notices(&recorder->pipeline.otel, profile);
    clients_add_notices(&recorder->pipeline.clients, profile);
    runtimes_add_notices(&recorder->pipeline.runtimes, profile);
    struct error err;
    /* The kernel lowers this limit by itself when sampling interrupts take long. */
    if (recorder->period_ns && support_check_frequency(recorder->options->frequency_hz, &err) < 0)
        profile_add_notice(profile, err.message);
    modes_add_notices(&recorder->pipeline.modes, profile);
    probes_add_notices(recorder->probes, profile);
}

/* Puts all that happened until now into the tally. */
static void complete_tally(struct recorder *recorder, int64_t now_ns, bool is_checkpoint)
{
    struct pipeline *pipeline = &recorder->pipeline;
    if (recorder->is_recording)
        modes_flush(&pipeline->modes);
    recorder_run_round(recorder);
    /* A mode may give the ticks values of its own. */
    if (pipeline->tally.mode_values)
        tally_unpack(&pipeline->tally);
    runtimes_on_moment(&pipeline->runtimes, RUNTIME_BEFORE_TAKE);
    if (is_checkpoint)
        modes_before_checkpoint(&pipeline->modes, now_ns);
    else
        modes_before_take(&pipeline->modes, now_ns);
    clients_before_take(&pipeline->clients, !is_checkpoint && !recorder->is_recording);

    pipeline->tally.counts = sample_counts_since_take(recorder);
    sample_audit_take(&recorder->audit, &pipeline->tally.counts);
    sample_counts_add(&recorder->taken, &pipeline->tally.counts);
    pipeline->sideband.throttles = 0;
    pipeline->sideband.lost_records = 0;
    recorder->completed_ns = recorder->is_recording ? now_ns : recorder->paused_ns;
}

/* Names the completed tally, which began at `start_ns`. */
static struct profile *name_tally(struct recorder *recorder, int64_t start_ns)
{
    struct pipeline *pipeline = &recorder->pipeline;
    struct profile *profile = take_pointer(recorder->profile);
    profile->start_unix_ns = clock_unix_ns() - (clock_monotonic_ns() - start_ns);
    profile->duration_ns = MAX(0, recorder->completed_ns - start_ns);
    profile->period_ns = recorder->period_ns;
    profile->has_timeline = pipeline->tally.keeps_times;
    profile->counts = pipeline->tally.counts;
    tally_sum_packed(&pipeline->tally);
    add_facts(recorder, profile);
    add_notices(recorder, profile);
    struct export_settings settings = { recorder->symbolizer,
                                        &pipeline->runtimes,
                                        &recorder->options->modes,
                                        &recorder->options->labels,
                                        start_ns,
                                        recorder->period_ns,
                                        &pipeline->modes };
    export_profile(&settings, &pipeline->tally, profile);
    recorder->profile = profile_new();
    return profile;
}

struct profile *recorder_take(struct recorder *recorder)
{
    struct pipeline *pipeline = &recorder->pipeline;
    int64_t now_ns = clock_monotonic_ns();
    complete_tally(recorder, now_ns, false);
    priority_begin_slow_work(!recorder->is_recording);
    tally_bring_back(&pipeline->tally);
    struct profile *profile = name_tally(recorder, recorder->start_ns ?: now_ns);

    pipeline->run = recorder->options->label_runs;
    pipeline_clear(pipeline);
    recorder->start_ns = recorder->is_recording ? now_ns : 0;
    if (recorder->is_recording)
        modes_after_take(&recorder->pipeline.modes);
    return profile;
}

bool recorder_has_new_samples(const struct recorder *recorder)
{
    return recorder->is_recording || recorder->paused_ns > recorder->completed_ns;
}

pid_t recorder_fork_checkpoint(struct recorder *recorder)
{
    recorder->checkpoint_start_ns = MAX(recorder->start_ns, recorder->completed_ns);
    complete_tally(recorder, clock_monotonic_ns(), true);
    pid_t pid = fork();
    if (pid == 0)
        return 0;
    int saved = errno;
    tally_set_aside(&recorder->pipeline.tally);
    if (recorder->is_recording)
        modes_after_take(&recorder->pipeline.modes);
    errno = saved;
    return pid;
}

struct profile *recorder_name_checkpoint(struct recorder *recorder)
{
    /* Each checkpoint would repeat the runs of those before it. */
    recorder->profile->runs.len = 0;
    return name_tally(recorder, recorder->checkpoint_start_ns);
}

pid_t recorder_fork_for_span(struct recorder *recorder)
{
    if (recorder->is_recording)
        modes_flush(&recorder->pipeline.modes);
    recorder_run_round(recorder);
    runtimes_on_moment(&recorder->pipeline.runtimes, RUNTIME_BEFORE_TAKE);
    return fork();
}

struct profile *recorder_name_span(struct recorder *recorder, uint64_t number)
{
    struct pipeline *pipeline = &recorder->pipeline;
    tally_unpack(&pipeline->tally);
    modes_before_take(&pipeline->modes, 0);
    tally_bring_back(&pipeline->tally);
    tally_unpack(&pipeline->tally);
    spans_narrow_tally(&pipeline->clients.spans, number);
    return name_tally(recorder, recorder->start_ns);
}

void recorder_add_notice(struct recorder *recorder, const char *text)
{
    profile_add_notice(recorder->profile, text);
}
