/* Runs the rounds of a recording from one descriptor, and pauses and resumes it. */
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "kernel/priority.h"
#include "record/recorder_state.h"

#define MIN_ROUND_NS (50 * NS_PER_MS)
#define MAX_ROUND_NS (200 * NS_PER_MS)
#define CPU_CHECK_NS (2 * NS_PER_SECOND)

static bool has_ticks(const struct recorder *recorder)
{
    return recorder->is_recording && recorder->period_ns && !recorder->only_counts;
}

static int64_t next_mode_work_ns(const struct recorder *recorder)
{
    return recorder->is_recording ? modes_next_work_ns(&recorder->pipeline.modes) : INT64_MAX;
}

void recorder_set_timer(const struct recorder *recorder)
{
    int64_t next_ns = MIN(recorder->next_round_ns, next_mode_work_ns(recorder));
    if (has_ticks(recorder))
        next_ns = MIN(next_ns, recorder->cpus.next_pace_ns);
    int64_t wait_ns = MAX(1, next_ns - clock_monotonic_ns());
    struct itimerspec once = { .it_value = { wait_ns / NS_PER_SECOND, wait_ns % NS_PER_SECOND } };
    timerfd_settime(recorder->timer_fd, 0, &once, NULL);
}

static void check_cpus(struct recorder *recorder, int64_t now_ns)
{
    struct error err;
    int opened = cpus_update(&recorder->cpus, &recorder->pipeline.sideband, &err);
    if (opened < 0)
        recorder_add_notice(recorder, err.message);
    if (opened > 0) {
        sideband_add_gap(&recorder->pipeline.sideband, recorder->cpus_checked_ns);
        recorder_add_notice(recorder,
                            "a CPU came online, and up to 2 s of its work was not sampled");
    }
    recorder->cpus_checked_ns = now_ns;
    sample_audit_tidy(&recorder->audit);
}

void recorder_run_round(struct recorder *recorder)
{
    priority_note_round();
    runtimes_on_moment(&recorder->pipeline.runtimes, RUNTIME_BEFORE_ROUND);
    /* In this order, every event that a collected sample depends on is collected too. */
    int64_t now_ns = clock_monotonic_ns();
    const struct ring_batch *batch = rings_collect(&recorder->rings);
    cpus_collect(&recorder->cpus, &recorder->pipeline.sideband);
    if (now_ns - recorder->cpus_checked_ns > CPU_CHECK_NS)
        check_cpus(recorder, now_ns);
    pipeline_feed(&recorder->pipeline, batch, now_ns);
    rings_release(&recorder->rings);
    runtimes_on_moment(&recorder->pipeline.runtimes, RUNTIME_AFTER_ROUND);
    probes_work(recorder->probes);
    int64_t pause_ns = MAX(MIN_ROUND_NS, MIN(MAX_ROUND_NS, 4 * recorder->period_ns));
    recorder->next_round_ns =
        now_ns + MIN(pause_ns, target_reader_pause_ns(&recorder->pipeline.target_reader));
}

void recorder_resume(struct recorder *recorder)
{
    if (recorder->is_recording)
        return;
    priority_end_slow_work();
    recorder_run_round(recorder);
    recorder->is_recording = true;
    int64_t resumed_ns = clock_monotonic_ns();
    if (!recorder->start_ns)
        recorder->start_ns = resumed_ns;
    recorder->programs.control->recording = true;
    /* A run that only counts calls records no spans, since the timed run after it has the same. */
    clients_set_recording(&recorder->pipeline.clients, !recorder->only_counts, resumed_ns);
    runtimes_on_moment(&recorder->pipeline.runtimes, RUNTIME_RESUMED);
    if (!recorder->only_counts) {
        cpus_set_ticking(&recorder->cpus, true);
        sample_audit_resume(&recorder->audit);
    }
    modes_on_resume(&recorder->pipeline.modes, resumed_ns);
    recorder_set_timer(recorder);
}

void recorder_pause(struct recorder *recorder)
{
    if (!recorder->is_recording)
        return;
    modes_flush(&recorder->pipeline.modes);
    recorder->is_recording = false;
    recorder->programs.control->recording = false;
    runtimes_on_moment(&recorder->pipeline.runtimes, RUNTIME_PAUSED);
    recorder->paused_ns = clock_monotonic_ns();
    cpus_set_ticking(&recorder->cpus, false);
    recorder_run_round(recorder);
    clients_set_recording(&recorder->pipeline.clients, false, recorder->paused_ns);
    if (!recorder->only_counts)
        sample_audit_pause(&recorder->audit, recorder->paused_ns);
    modes_on_pause(&recorder->pipeline.modes);
}

void recorder_end_session(struct recorder *recorder)
{
    recorder_pause(recorder);
    modes_on_end(&recorder->pipeline.modes);
}

void recorder_suspend_mode(struct recorder *recorder, enum mode_id mode, bool is_suspended)
{
    modes_suspend(&recorder->pipeline.modes, mode, is_suspended);
    recorder->pipeline.tally.keeps_times = !is_suspended && recorder->options->timeline;
}

void recorder_choose_run(struct recorder *recorder, enum run_purpose purpose)
{
    recorder->only_counts = purpose == RUN_FOR_COUNTS;
    /* Such a run has no ticks, so its CPU time would pass for time that they missed. */
    recorder->pipeline.cpu_time = recorder->only_counts ? NULL : &recorder->audit.cpu_time;
    for (enum mode_id id = 0; id < MODE_COUNT; id++)
        modes_suspend(&recorder->pipeline.modes, id,
                      purpose == (id == MODE_CALLS ? RUN_FOR_TIMES : RUN_FOR_COUNTS));
}

int recorder_fd(const struct recorder *recorder)
{
    return recorder->epoll_fd;
}

void recorder_work(struct recorder *recorder)
{
    struct epoll_event events[64];
    int ready = 0;
    for (int got = ARRAY_LEN(events); got == ARRAY_LEN(events); ready += MAX(got, 0))
        got = epoll_wait(recorder->epoll_fd, events, ARRAY_LEN(events), 0);
    int64_t now_ns = clock_monotonic_ns();
    bool mode_is_due = now_ns >= next_mode_work_ns(recorder);
    /* A mode may work far more often than rounds are needed. Any other event asks for one. */
    if (!mode_is_due || ready > 1 || now_ns >= recorder->next_round_ns)
        recorder_run_round(recorder);
    if (mode_is_due)
        modes_work(&recorder->pipeline.modes, now_ns);
    tally_pack(&recorder->pipeline.tally);
    if (has_ticks(recorder) && now_ns >= recorder->cpus.next_pace_ns)
        cpus_change_pace(&recorder->cpus);
    recorder_set_timer(recorder);
}

struct clients *recorder_clients(struct recorder *recorder)
{
    return &recorder->pipeline.clients;
}

void recorder_follow_clients(struct recorder *recorder, bool is_paused)
{
    struct clients *clients = &recorder->pipeline.clients;
    struct modes *modes = &recorder->pipeline.modes;
    if (is_paused == clients->keeps_only_started && !clients->has_news &&
        recorder->is_recording == (!is_paused || clients->chosen_count))
        return;
    /* What has happened so far goes by the earlier choice. */
    if (recorder->is_recording) {
        modes_flush(modes);
        recorder_run_round(recorder);
    }
    clients_choose(clients, is_paused);
    if (is_paused && !clients->chosen_count) {
        recorder_pause(recorder);
    } else if (!recorder->is_recording) {
        recorder_resume(recorder);
    } else {
        modes_on_pause(modes);
        modes_on_resume(modes, clock_monotonic_ns());
        runtimes_on_moment(&recorder->pipeline.runtimes, RUNTIME_RESUMED);
    }
}

bool recorder_target_ended(struct recorder *recorder)
{
    const struct target *target = &recorder->options->target;
    if (target_is_cgroup(target))
        return !cgroup_exists(&recorder->cgroup);
    vec_for_each(tid, &target->tids)
        if (programs_is_target(&recorder->programs, *tid) && procfs_thread_is_alive(*tid))
            return false;
    if (!target->pids.len)
        return target->tids.len != 0;
    AUTO(vec_release) vec_u32 alive = { 0 };
    processes_list_targets(&recorder->pipeline.processes, &alive);
    return !alive.len;
}

int recorder_check_walkers(const struct recorder *recorder, struct error *err)
{
    return walkers_check(&recorder->programs.walkers, ALL_WALKERS, err);
}

bool recorder_hears_clients(const struct recorder *recorder)
{
    return recorder->programs.hears_clients;
}

const struct recorder_options *recorder_options(const struct recorder *recorder)
{
    return recorder->options;
}
