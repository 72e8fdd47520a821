/* Connects the kernel side to the pipeline, and drives both from one descriptor. */
#include "record/recorder.h"

#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/version.h"
#include "kernel/cpus.h"
#include "kernel/privileges.h"
#include "kernel/probes.h"
#include "kernel/programs.h"
#include "kernel/support.h"
#include "process/command.h"
#include "record/cut_advice.h"
#include "record/export_profile.h"
#include "record/loss_advice.h"
#include "record/pipeline.h"
#include "record/sample_audit.h"

#define MIN_ROUND_NS (50 * NS_PER_MS)
#define MAX_ROUND_NS (200 * NS_PER_MS)
#define BURST_RING_BYTES (16 << 20)
#define CPU_CHECK_NS (2 * NS_PER_SECOND)

struct recorder {
    const struct recorder_options *options;
    struct cgroup cgroup;
    struct programs programs;
    struct rings rings;
    struct cpus cpus;
    struct pipeline pipeline;
    struct sample_audit audit;
    struct symbolizer *symbolizer;
    struct preload *preload;
    struct probes *probes;
    struct counting counting;
    bool only_counts;
    int epoll_fd, timer_fd;
    int64_t period_ns; /* between ticks; 0 if there are none */

    bool is_recording, holds_priority;
    int64_t next_round_ns, cpus_checked_ns;

    /* Of the next profile. */
    int64_t start_ns, paused_ns;
    int64_t completed_ns; /* the end of the last profile or checkpoint */
    int64_t checkpoint_start_ns;
    struct profile *profile;
    struct sample_counts taken; /* by earlier profiles and checkpoints */
};

static struct ring_layout choose_rings(const struct recorder_options *options)
{
    /* Calls and allocations come in bursts, and have their stacks only while the ring has room. */
    bool has_bursts = options->counts.len || mode_list_has(&options->modes, MODE_HEAP);
    uint64_t ring_bytes = options->ring_bytes ?: has_bursts ? BURST_RING_BYTES : 0;
    return ring_layout_choose((uint32_t)MAX(1, sysconf(_SC_NPROCESSORS_CONF)),
                              options->frequency_hz, options->ring_count, ring_bytes);
}

static int check_support(const struct recorder_options *options, struct error *err)
{
    if (support_check_privileges(err) < 0 || support_check_btf(err) < 0)
        return -1;
    if (!options->allow_unsafe_kernel && support_check_freeze(err) < 0)
        return -1;
    return mode_list_uses_ticks(&options->modes)
               ? support_check_frequency(options->frequency_hz, err)
               : 0;
}

static void raise_descriptor_limit(void)
{
    command_remember_inheritance();
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static int watch(const struct recorder *recorder, int fd, struct error *err)
{
    /* A ring is readable whenever it holds a record, so wait for its wake-ups and not for its
     * state. */
    struct epoll_event event = { .events = EPOLLIN | EPOLLET };
    if (fd >= 0 && epoll_ctl(recorder->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0)
        return 0;
    error_format_errno(err, "cannot wait for samples");
    return error_remedy(err, "raise the limit on open files with 'ulimit -n'");
}

static enum target_kind kind_of(const struct target *target)
{
    if (target->tids.len)
        return TARGET_THREADS;
    if (target->pids.len || target->commands)
        return TARGET_PROCESSES;
    return target_is_cgroup(target) ? TARGET_CGROUP : TARGET_ALL;
}

/* Otherwise the command or the running processes show which are needed. */
static bool needs_all_walkers(const struct recorder_options *options)
{
    enum target_kind kind = kind_of(&options->target);
    return kind == TARGET_ALL || kind == TARGET_CGROUP ||
           (options->target.commands && !options->runs_one_command);
}

static int open_kernel_side(struct recorder *recorder, struct error *err)
{
    recorder->programs.walkers.loaded = needs_all_walkers(recorder->options) ? ALL_WALKERS : 0;
    recorder->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    recorder->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (watch(recorder, recorder->timer_fd, err) < 0 ||
        modes_load(&recorder->pipeline.modes, choose_rings(recorder->options), err) < 0)
        return -1;
    vec_for_each(fd, &recorder->programs.ring_fds)
        if (rings_add(&recorder->rings, *fd, recorder->programs.ring_bytes, err) < 0 ||
            watch(recorder, *fd, err) < 0)
            return -1;
    recorder->pipeline.switches.control = recorder->programs.control;
    recorder->pipeline.switches.fd = programs_map_fd(&recorder->programs, "stack_switches");
    recorder->cpus.tick_fd = programs_tick_fd(&recorder->programs);
    recorder->cpus.epoll_fd = recorder->epoll_fd;
    struct control *control = recorder->programs.control;
    recorder->cpus.period_ns = recorder->period_ns;
    control->period_ns = (uint64_t)recorder->period_ns;
    recorder->cpus.paces = control->paces;
    recorder->cpus.ticks_when_idle =
        kind_of(&recorder->options->target) == TARGET_ALL && !control->pid_level;
    recorder->cpus_checked_ns = clock_monotonic_ns();
    return cpus_update(&recorder->cpus, &recorder->pipeline.sideband, err) < 0 ? -1 : 0;
}

static const char *name_kernel_addr(void *programs, uint64_t addr)
{
    return programs_kernel_symbol(programs, addr);
}

static void run_round(struct recorder *recorder);

static void drain(void *recorder)
{
    run_round(recorder);
}

static void name_variable(void *context, uint32_t pid, uint64_t addr, struct buffer *name)
{
    struct recorder *recorder = context;
    const struct process *process = map_pointer(&recorder->pipeline.processes.by_pid, pid);
    if (process)
        symbolizer_name_variable(recorder->symbolizer, process->space.file_ranges.items,
                                 process->space.file_ranges.len, addr, name);
}

static void prepare_pipeline(struct recorder *recorder)
{
    const struct recorder_options *options = recorder->options;
    struct pipeline *pipeline = &recorder->pipeline;
    if (mode_list_uses_ticks(&options->modes))
        recorder->period_ns = (NS_PER_SECOND + options->frequency_hz / 2) / options->frequency_hz;
    pipeline_init(pipeline, &options->modes,
                  (struct mode_host){ &recorder->programs, .period_ns = recorder->period_ns,
                                      .drain = drain, .name_variable = name_variable,
                                      .context = recorder });
    pipeline->runtimes.host.context_variables = options->context_variables;
    pipeline->runtimes.host.arguments = options->arguments;
    recorder->probes = pipeline->modes.host.probes =
        probes_new(&recorder->programs, &pipeline->processes);
    pipeline->modes.host.warn = options->warn;
    pipeline->name_kernel_addr = name_kernel_addr;
    pipeline->context = &recorder->programs;
    int64_t allowed_depth =
        procfs_number("/proc/sys/kernel/perf_event_max_stack", MAX_KERNEL_FRAMES);
    pipeline->max_kernel_depth = (uint32_t)MAX(1, MIN(allowed_depth, MAX_KERNEL_FRAMES));
    pipeline->tally.keeps_times = options->timeline;
    pipeline->run = options->label_runs;
}

static void prepare_audit(struct recorder *recorder)
{
    recorder->audit = (struct sample_audit){
        .programs = &recorder->programs,
        .period_ns = recorder->period_ns,
        .cpu_time = { &recorder->options->target, &recorder->cgroup,
                      &recorder->pipeline.processes },
    };
    recorder->pipeline.cpu_time = &recorder->audit.cpu_time;
    sample_audit_init(&recorder->audit);
}

static void mark_target(void *programs, uint32_t id)
{
    programs_mark_target(programs, id, true);
}

static void aim(struct recorder *recorder)
{
    const struct target *target = &recorder->options->target;
    struct control *control = recorder->programs.control;
    struct processes *processes = &recorder->pipeline.processes;
    enum target_kind kind = kind_of(target);
    control->cgroup_id = recorder->cgroup.id;
    control->cgroup_hierarchy = recorder->cgroup.hierarchy;
    control->label_hierarchy = recorder->pipeline.label_hierarchy =
        recorder->cgroup.hierarchy ?: cgroup_mounts_v1_hierarchy(&recorder->pipeline.cgroup_mounts);
    control->follow_forks = kind == TARGET_PROCESSES && !target->no_children;
    __atomic_store_n(&control->target_kind, kind, __ATOMIC_SEQ_CST);
    processes->strangers_can_become_targets = kind == TARGET_CGROUP || kind == TARGET_ALL;
    processes->children_are_targets =
        control->follow_forks || processes->strangers_can_become_targets;

    AUTO(vec_release) vec_u32 pids = { 0 };
    target_list_processes(target, &recorder->cgroup, mark_target, &recorder->programs, &pids);
    processes_begin_round(processes, clock_monotonic_ns());
    vec_for_each(pid, &pids)
        runtimes_on_running(&recorder->pipeline.runtimes, processes_seed(processes, *pid));
}

static bool has_ticks(const struct recorder *recorder)
{
    return recorder->is_recording && recorder->period_ns && !recorder->only_counts;
}

static int64_t next_mode_work_ns(const struct recorder *recorder)
{
    return recorder->is_recording ? modes_next_work_ns(&recorder->pipeline.modes) : INT64_MAX;
}

static void set_timer(const struct recorder *recorder)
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

static void run_round(struct recorder *recorder)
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

static int prepare_preload(struct recorder *recorder, struct error *err)
{
    unsigned libraries = mode_list_preloads(&recorder->options->modes);
    if (counting_has_kind(&recorder->counting, COUNTED_FUNCTION))
        libraries |= PRELOAD_CALLS;
    if (!libraries || !recorder->options->target.commands)
        return 0;
    recorder->preload = recorder->pipeline.modes.host.preload = preload_new(libraries, err);
    return recorder->preload ? 0 : -1;
}

static int prepare_counting(struct recorder *recorder, struct error *err)
{
    const struct recorder_options *options = recorder->options;
    struct mode_host *host = &recorder->pipeline.modes.host;
    host->processes = &recorder->pipeline.processes;
    if (!options->counts.len)
        return 0;
    host->counting = recorder->pipeline.runtimes.host.counting = &recorder->counting;
    recorder->counting.skews_times = !options->counts_apart && recorder->period_ns;
    vec_for_each(text, &options->counts)
        if (counting_add_pattern(&recorder->counting, *text, err) < 0)
            return -1;
    return 0;
}

static int open_channels(struct recorder *recorder, struct error *err)
{
    struct runtimes *runtimes = &recorder->pipeline.runtimes;
    runtimes->host.preload = recorder->preload;
    AUTO(vec_release) vec_u32 fds = { 0 };
    if (runtimes_open_channels(runtimes, &fds, err) < 0)
        return -1;
    vec_for_each(fd, &fds)
        if (watch(recorder, (int)*fd, err) < 0)
            return -1;
    return 0;
}

struct recorder *recorder_new(const struct recorder_options *options, struct error *err)
{
    AUTO(recorder_freep) struct recorder *recorder = alloc_one(struct recorder);
    recorder->options = options;
    recorder->epoll_fd = recorder->timer_fd = -1;
    recorder->profile = profile_new();
    raise_descriptor_limit();
    prepare_pipeline(recorder);
    if (support_check_procfs(err) < 0 ||
        target_resolve(&options->target, &recorder->pipeline.cgroup_mounts, &recorder->cgroup,
                       err) < 0 ||
        check_support(options, err) < 0 || prepare_counting(recorder, err) < 0 ||
        prepare_preload(recorder, err) < 0)
        return NULL;
    if ((options->runs_one_command || options->target.commands) &&
        command_prepare(!options->runs_one_command, err) < 0)
        return NULL;
    /* After the launcher's fork, so that commands get the priority that we were given. */
    priority_hold();
    recorder->holds_priority = true;
    recorder->symbolizer = symbolizer_new(&options->symbols, runtimes_for_symbolizer(), err);
    recorder->pipeline.modes.host.symbolizer = recorder->symbolizer;
    if (!recorder->symbolizer || open_kernel_side(recorder, err) < 0 ||
        open_channels(recorder, err) < 0)
        return NULL;
    privileges_reduce(probes_need_admin(recorder->probes));
    prepare_audit(recorder);
    aim(recorder);
    if (probes_start(recorder->probes, options->target.commands, err) < 0 ||
        modes_check(&recorder->pipeline.modes, err) < 0)
        return NULL;
    run_round(recorder);
    set_timer(recorder);
    return take_pointer(recorder);
}

void recorder_free(struct recorder *recorder)
{
    if (!recorder)
        return;
    command_finish();
    probes_stop(recorder->probes);
    sample_audit_free(&recorder->audit);
    cpus_free(&recorder->cpus);
    rings_free(&recorder->rings);
    programs_free(&recorder->programs);
    symbolizer_free(recorder->symbolizer);
    pipeline_free(&recorder->pipeline);
    probes_free(recorder->probes);
    counting_free(&recorder->counting);
    preload_free(recorder->preload);
    cgroup_free(&recorder->cgroup);
    profile_free(recorder->profile);
    scope_close(&recorder->timer_fd);
    scope_close(&recorder->epoll_fd);
    if (recorder->holds_priority)
        priority_release();
    free(recorder);
}

void recorder_resume(struct recorder *recorder)
{
    if (recorder->is_recording)
        return;
    priority_end_slow_work();
    run_round(recorder);
    recorder->is_recording = true;
    int64_t resumed_ns = clock_monotonic_ns();
    if (!recorder->start_ns)
        recorder->start_ns = resumed_ns;
    recorder->programs.control->recording = true;
    /* The run for the times that follows has the same spans. */
    clients_set_recording(&recorder->pipeline.clients, !recorder->only_counts, resumed_ns);
    runtimes_on_moment(&recorder->pipeline.runtimes, RUNTIME_RESUMED);
    if (!recorder->only_counts) {
        cpus_set_ticking(&recorder->cpus, true);
        sample_audit_resume(&recorder->audit);
    }
    modes_on_resume(&recorder->pipeline.modes, resumed_ns);
    set_timer(recorder);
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
    run_round(recorder);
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
    /* A mode may work far more often than rounds need be. Any event but the timer's asks for one.
     */
    if (!mode_is_due || ready > 1 || now_ns >= recorder->next_round_ns)
        run_round(recorder);
    if (mode_is_due)
        modes_work(&recorder->pipeline.modes, now_ns);
    if (has_ticks(recorder) && now_ns >= recorder->cpus.next_pace_ns)
        cpus_change_pace(&recorder->cpus);
    set_timer(recorder);
}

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
static void complete_tally(struct recorder *recorder, int64_t now_ns)
{
    struct pipeline *pipeline = &recorder->pipeline;
    if (recorder->is_recording)
        modes_flush(&pipeline->modes);
    run_round(recorder);
    runtimes_on_moment(&pipeline->runtimes, RUNTIME_BEFORE_TAKE);
    modes_before_take(&pipeline->modes, now_ns);
    clients_before_take(&pipeline->clients, false);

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
    complete_tally(recorder, now_ns);
    clients_before_take(&pipeline->clients, !recorder->is_recording);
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
    complete_tally(recorder, clock_monotonic_ns());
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
        run_round(recorder);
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

pid_t recorder_fork_for_span(struct recorder *recorder)
{
    if (recorder->is_recording)
        modes_flush(&recorder->pipeline.modes);
    run_round(recorder);
    runtimes_on_moment(&recorder->pipeline.runtimes, RUNTIME_BEFORE_TAKE);
    return fork();
}

struct profile *recorder_name_span(struct recorder *recorder, uint64_t number)
{
    struct pipeline *pipeline = &recorder->pipeline;
    modes_before_take(&pipeline->modes, 0);
    tally_bring_back(&pipeline->tally);
    spans_narrow_tally(&pipeline->clients.spans, number);
    return name_tally(recorder, recorder->start_ns);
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

void recorder_prepare_for_command(struct recorder *recorder, const struct command *command)
{
    if (!recorder->options->target.commands)
        return;
    AUTO_FREE char *executable = command_find_executable(command);
    runtimes_on_command(&recorder->pipeline.runtimes, executable);
}

int recorder_check_command(struct recorder *recorder, const char *executable, struct error *err)
{
    if (recorder->options->target.commands)
        probes_expect_command(recorder->probes, executable);
    return modes_check(&recorder->pipeline.modes, err);
}

void recorder_expect_command(struct recorder *recorder, uint32_t pid)
{
    if (!recorder->only_counts)
        sample_audit_expect_command(&recorder->audit);
    processes_expect(&recorder->pipeline.processes, pid);
    __atomic_store_n(&recorder->programs.control->armed_pid, pid, __ATOMIC_SEQ_CST);
}

bool recorder_expects_command(const struct recorder *recorder)
{
    return __atomic_load_n(&recorder->programs.control->armed_pid, __ATOMIC_SEQ_CST);
}

void recorder_label_command(struct recorder *recorder, uint32_t pid, bool is_shell, uint32_t run)
{
    recorder->pipeline.starts_with_shell = is_shell;
    recorder->pipeline.has_runs_at_once = run;
    processes_set_run(&recorder->pipeline.processes, pid, run);
}

uint32_t recorder_run_of(const struct recorder *recorder, uint32_t pid)
{
    return processes_run_of(&recorder->pipeline.processes, pid);
}

void recorder_note_start_up(struct recorder *recorder, int64_t elapsed_ns)
{
    if (!recorder->only_counts)
        sample_audit_note_start_up(&recorder->audit, elapsed_ns);
}

void recorder_list_processes(struct recorder *recorder, vec_u32 *pids)
{
    run_round(recorder);
    AUTO(vec_release) vec_u32 known = { 0 };
    processes_list_targets(&recorder->pipeline.processes, &known);
    /* Where records were lost, the kernel side still knows whether a PID has changed hands. */
    vec_for_each(pid, &known)
        if (programs_is_target(&recorder->programs, *pid))
            vec_push(pids, *pid);
}

void recorder_end_command(struct recorder *recorder, const struct run *usage)
{
    AUTO(vec_release) vec_u32 left = { 0 };
    recorder_list_processes(recorder, &left);
    vec_for_each(pid, &left) {
        programs_mark_target(&recorder->programs, *pid, false);
        processes_forget(&recorder->pipeline.processes, *pid);
    }
    recorder->programs.control->armed_pid = 0;
    if (!usage || recorder->only_counts)
        return;
    sample_audit_end_command(&recorder->audit, usage);
    vec_push(&recorder->profile->runs, *usage);
    recorder->pipeline.run += recorder->options->label_runs;
}

const struct preload *recorder_preload(const struct recorder *recorder)
{
    /* A run that gives the times goes without the library that counts. */
    bool is_needed = recorder->counting.is_on || mode_list_preloads(&recorder->options->modes);
    return is_needed ? recorder->preload : NULL;
}

int recorder_check_walkers(const struct recorder *recorder, struct error *err)
{
    return walkers_check(&recorder->programs.walkers, ALL_WALKERS, err);
}

const struct recorder_options *recorder_options(const struct recorder *recorder)
{
    return recorder->options;
}

void recorder_add_notice(struct recorder *recorder, const char *text)
{
    profile_add_notice(recorder->profile, text);
}
