/* Loads the kernel side, connects it to the pipeline, and aims it at the target. */
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/timerfd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "kernel/priority.h"
#include "kernel/privileges.h"
#include "kernel/support.h"
#include "process/command.h"
#include "record/recorder_state.h"

#define BURST_RING_BYTES (16 << 20)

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

static void drain(void *recorder)
{
    recorder_run_round(recorder);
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

/* One that has never started another process, as most servers, is not expected to start one now. */
static bool has_started_processes(uint32_t pid)
{
    struct proc_stat stat;
    return procfs_read_stat(pid, &stat) && stat.has_reaped;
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
    bool has_children = pids.len > target->pids.len + target->tids.len;
    vec_for_each(pid, &pids) {
        const struct process *process = processes_seed(processes, *pid);
        if (has_children || has_started_processes(*pid))
            runtimes_on_running_parent(&recorder->pipeline.runtimes, process);
    }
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
    /* A pass that waited for the running thread to yield would see too little of its work. */
    if (mode_list_has(&options->modes, MODE_WALL))
        priority_wake_promptly();
    recorder->symbolizer = symbolizer_new(&options->symbols, runtimes_for_symbolizer(), err);
    recorder->pipeline.modes.host.symbolizer = recorder->symbolizer;
    if (!recorder->symbolizer || open_kernel_side(recorder, err) < 0 ||
        open_channels(recorder, err) < 0)
        return NULL;
    privileges_reduce(options->keeps_admin || probes_need_admin(recorder->probes));
    prepare_audit(recorder);
    aim(recorder);
    if (probes_start(recorder->probes, options->target.commands, err) < 0 ||
        modes_check(&recorder->pipeline.modes, err) < 0)
        return NULL;
    recorder_run_round(recorder);
    recorder_set_timer(recorder);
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
