// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Follows forks, execs and exits. */
#include "ring.h"
#include "target.h"

#include <bpf/bpf_tracing.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* Hashes of the programs that targets have executed. A collision only costs a wake-up. */
struct seen_programs {
    __u64 hashes[1024];
};

DEFINE_MAPPED(seen_map, struct seen_programs);

static __always_inline void send_own_pid(const struct control *control, struct task_struct *task)
{
    if (BPF_CORE_READ(task, thread_pid, level) <= control->pid_level || !is_target(control, task))
        return;
    struct own_pid_record record = {
        .header = { .type = RECORD_OWN_PID, .time_ns = bpf_ktime_get_ns() },
        .pid = visible_pid(control, task),
        .own_pid = innermost_pid(task),
    };
    ring_send(&record, sizeof(record), WAKE_WHEN_FILLING);
}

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
