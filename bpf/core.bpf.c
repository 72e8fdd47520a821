// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* What every recording loads: the tick, the following of forks, execs and exits, and two services.
 */
#include "mode/cpu.h"
#include "sample.h"

#include <bpf/bpf_tracing.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* Hashes of the programs that targets have executed. A collision only costs a wake-up. */
struct seen_programs {
    __u64 hashes[1024];
};

DEFINE_MAPPED(seen_map, struct seen_programs);
DEFINE_MAPPED(symbol_map, struct symbol_request);

/*
 * Every new task's bit is set or cleared, so a reused number never inherits a target's.
 * These are raw tracepoints, which libbpf attaches without reading the kernel's BTF a second time.
 */
SEC("raw_tp/sched_process_fork")
int BPF_PROG(hotwalk_fork, struct task_struct *parent, struct task_struct *child)
{
    const struct control *control = only_value(&control_map);
    if (!control)
        return 0;
    __u32 own_id = BPF_CORE_READ(child, pid);
    __u32 id = control->pid_level ? nested_tid(control, child) : own_id;
    bool is_process = own_id == BPF_CORE_READ(child, tgid);
    if (id)
        set_target_bit(id, is_process && control->follow_forks &&
                               has_target_bit(visible_pid(control, bpf_get_current_task_btf())));
    if (is_process)
        send_own_pid(control, bpf_get_current_task_btf());
    return 0;
}

static __always_inline bool is_first_exec(struct task_struct *task, __u64 cgroup_id)
{
    const __u64 multiplier = 0x9e3779b97f4a7c15;
    struct seen_programs *seen = only_value(&seen_map);
    if (!seen)
        return true;
    struct inode *inode = BPF_CORE_READ(task, mm, exe_file, f_inode);
    __u64 hash = (BPF_CORE_READ(inode, i_ino) * multiplier + BPF_CORE_READ(inode, i_generation)) *
                     multiplier +
                 BPF_CORE_READ(inode, i_size);
    hash = ((hash * multiplier + (__u64)BPF_CORE_READ(task, fs, root.dentry)) * multiplier +
            cgroup_id) *
           multiplier;
    __u64 *slot = &seen->hashes[hash >> 54];
    if (*slot == hash)
        return false;
    *slot = hash;
    return true;
}

/* Wakes user space for a program that it has not seen, so that it is opened while it still runs. */
SEC("raw_tp/sched_process_exec")
int hotwalk_exec(void *ctx)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct control *control = only_value(&control_map);
    if (!control)
        return 0;
    if (control->armed_pid && control->armed_pid == visible_pid(control, task)) {
        set_target_bit(control->armed_pid, true);
        control->armed_pid = 0;
    }
    if (!is_target(control, task))
        return 0;

    struct exec_record record = {
        .header = { .type = RECORD_EXEC, .time_ns = bpf_ktime_get_ns() },
        .cgroup_id = cgroup_id_of(task),
        .v1_cgroup_id = v1_cgroup_id_of(control, task),
    };
    identify(control, task, &record.id);
    record.is_first = is_first_exec(task, record.cgroup_id ^ record.v1_cgroup_id << 32);
    ring_send(&record, sizeof(record), record.is_first ? WAKE_NOW : WAKE_WHEN_FILLING);
    return 0;
}

/* A thread's CPU time cannot be asked for once it is gone. */
SEC("raw_tp/sched_process_exit")
int hotwalk_ended(void *ctx)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct control *control = only_value(&control_map);
    if (!control || !control->recording || !control->reports_exits || !is_target(control, task))
        return 0;
    struct signal_struct *process = BPF_CORE_READ(task, signal);
    struct exit_record record = {
        .header = { .type = RECORD_EXIT, .time_ns = bpf_ktime_get_ns() },
        .start_ns = BPF_CORE_READ(task, group_leader, start_time),
        .run_ns = task->se.sum_exec_runtime,
        .reaped_threads_ns = BPF_CORE_READ(process, sum_sched_runtime),
        .pid = visible_pid(control, task),
        .tid = visible_tid(control, task),
        .is_last = !BPF_CORE_READ(process, live.counter),
    };
    ring_send(&record, sizeof(record), WAKE_WHEN_FILLING);
    return 0;
}

/* Run by user space, never attached: notes the caller's PID namespace. */
SEC("raw_tp")
int hotwalk_locate(void *ctx)
{
    struct control *control = only_value(&control_map);
    struct task_struct *task = bpf_get_current_task_btf();
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    __u32 level = BPF_CORE_READ(pid, level);
    struct own_upid upid;
    if (!control || read_upid(pid, level, &upid))
        return 1;
    control->pid_level = level;
    control->pid_namespace = upid.ns;
    return 0;
}

/* Likewise: has the kernel name one of its own addresses, which is far quicker than reading
 * kallsyms. */
SEC("raw_tp")
int hotwalk_symbol(void *ctx)
{
    static const char format[] = "%pS";
    struct symbol_request *request = only_value(&symbol_map);
    return !request || bpf_snprintf(request->text, sizeof(request->text), format, &request->addr,
                                    sizeof(request->addr)) <= 0;
}
