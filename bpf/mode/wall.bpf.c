// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Wall time: looks at every thread of the target, and sends the stacks of those that wait. */
#define CAPTURE_OTHER_TASK
#include "sample.h"

#include <bpf/bpf_tracing.h>

#include "mode/locks/waits.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* How the thread was at the last record that had its stacks. */
struct last_look {
    __u64 switch_count;
    __u64 time_ns; /* 0 if there is none to go by */
    __u64 state;
    __u64 start_ns; /* who it was then: an exec gives it the identity of its first thread */
    __u32 tid;      /* 0 if user space does not follow it */
    __u64 sleep_count;
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct last_look);
} last_looks SEC(".maps");

/* An exit can come while the iterator sleeps on the same CPU. */
DEFINE_PER_CPU(exit_scratch, struct sample_record);

/*
 * A wait that is shorter than a pass ends while the pass holds the thread's CPU. Such waits would
 * never be seen, so the thread counts as it was when the pass began.
 */
static __always_inline bool woke_during_pass(struct task_struct *task)
{
    /* The timer that starts a pass also ends the sleeps that are nearly over. */
    const __s64 same_interrupt_ns = 50000;
    if (!bpf_core_field_exists(task->sched_info.last_queued) ||
        !bpf_core_field_exists(task->wake_cpu) || task->wake_cpu != bpf_get_smp_processor_id())
        return false;
    __s64 after_ns =
        (__s64)(task->sched_info.last_queued - bpf_get_current_task_btf()->sched_info.last_arrival);
    /* At exactly 0 it is the thread that the pass has pre-empted. */
    return after_ns != 0 && after_ns > -same_interrupt_ns;
}

static __always_inline enum thread_state state_of(struct task_struct *task,
                                                  const struct last_look *last)
{
    /* Not on_rq: the scheduler leaves a task queued for a while after it has gone to sleep. */
    __u32 state = task->__state;
    if (task->on_cpu)
        return THREAD_RUNNING;
    if (state == TASK_RUNNING && task->nvcsw != last->sleep_count && woke_during_pass(task))
        return BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait) ? THREAD_DISK : THREAD_SLEEPING;
    if (state == TASK_RUNNING || (state & (TASK_WAKING | TASK_NEW)))
        return THREAD_RUNNABLE;
    return (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE ? THREAD_DISK
                                                                                  : THREAD_SLEEPING;
}

static __always_inline __u64 switch_count_of(struct task_struct *task)
{
    return task->nvcsw + task->nivcsw;
}

static __always_inline void read_times(struct task_struct *task, struct thread_times *times,
                                       enum thread_state state, const struct last_look *last)
{
    times->run_ns = task->se.sum_exec_runtime;
    times->delay_ns =
        bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0;
    times->sleep_count = task->nvcsw;
    times->unchanged_until_ns = last ? last->time_ns : 0;
    times->state = state;
}

/* Returns false if the ring had no room for them. */
static __always_inline bool add_stacks(struct sample_record *sample, struct capture *capture,
                                       struct task_struct *task, __u64 switch_count)
{
    sample_set_kernel_size(
        sample, bpf_get_task_stack(task, sample->kernel_addrs, sizeof(sample->kernel_addrs), 0));
    bool fits = sample_add_user_stack(sample, capture, task);
    /* A thread that ran meanwhile may have changed its stack under the copy. */
    if (!fits || task->on_cpu || switch_count_of(task) != switch_count) {
        sample->flags = SAMPLE_WITHOUT_STACKS;
        sample->kernel_depth = 0;
    }
    return fits;
}

/* Ends the thread's account, under the identity by which user space knows it. */
static __always_inline void send_last_totals(struct sample_record *sample,
                                             const struct control *control,
                                             struct task_struct *task, struct last_look *last)
{
    struct capture capture = capture_begin(MODE_WALL);
    sample_begin(sample, &capture, control, task);
    read_times(task, &sample->times, THREAD_EXITED, last);
    sample->flags = SAMPLE_WITHOUT_STACKS;
    if (last && last->tid) {
        sample->id.tid = last->tid;
        sample->thread_start_ns = last->start_ns;
        *last = (struct last_look){ 0 };
    }
    if (sample_send(sample))
        count_lost_sample(LOST_RING_FULL);
}

SEC("iter.s/task")
int hotwalk_threads(struct bpf_iter__task *ctx)
{
    const struct control *control = only_value(&control_map);
    struct sample_record *sample = only_value(&sample_scratch);
    struct task_struct *task = ctx->task;
    if (!control || !sample || !task || task->exit_state)
        return 0;
    /* A thread can leave the target, as by moving to another cgroup. */
    __u32 tid = is_target(control, task) ? visible_tid(control, task) : 0;
    struct last_look *last =
        bpf_task_storage_get(&last_looks, task, NULL, tid ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
    if (!last)
        return 0;
    if (last->tid && last->tid != tid)
        send_last_totals(sample, control, task, last);
    if (!tid)
        return 0;

    struct capture capture = capture_begin(MODE_WALL);
    capture.task = task;
    __u64 switch_count = switch_count_of(task);
    enum thread_state state = state_of(task, last);
    bool unchanged = last->time_ns > control->stacks_known_since_ns &&
                     last->switch_count == switch_count && last->state == state;
    if (unchanged && !control->report_all_threads &&
        !(control->follows_locks && lock_has_news(&capture))) {
        last->time_ns = capture.time_ns;
        return 0;
    }
    if (!unchanged && control->follows_locks)
        lock_begin_look(task);

    sample_begin(sample, &capture, control, task);
    read_times(task, &sample->times, state, last);
    bool fits = true;
    if (unchanged)
        sample->flags = SAMPLE_SAME_STACKS;
    else if (state == THREAD_RUNNING)
        sample->flags = SAMPLE_WITHOUT_STACKS;
    else
        fits = add_stacks(sample, &capture, task, switch_count);
    bool has_stacks = !(sample->flags & SAMPLE_WITHOUT_STACKS);
    if (has_stacks && control->follows_locks)
        lock_send_wait(&capture, sample);
    if (sample_send(sample))
        fits = has_stacks = false;
    if (!fits)
        count_lost_sample(LOST_RING_FULL);
    *last = (struct last_look){ switch_count,   has_stacks ? capture.time_ns : 0,
                                state,          sample->thread_start_ns,
                                sample->id.tid, sample->times.sleep_count };

    /* Any output ends the read that drives this pass, and user space empties the ring before it
     * goes on. */
    void *ring = ring_of_this_cpu(control);
    if (ring && ring_is_filling(ring, control))
        bpf_seq_write(ctx->meta->seq, sample, 1);
    return 0;
}

/* A thread's last totals, so that one that lives between two passes is counted too. */
SEC("tp_btf/sched_process_exit")
int BPF_PROG(hotwalk_exit, struct task_struct *task)
{
    const struct control *control = only_value(&control_map);
    struct sample_record *sample = only_value(&exit_scratch);
    if (!control || !sample || !control->recording)
        return 0;
    struct last_look *last = bpf_task_storage_get(&last_looks, task, NULL, 0);
    if ((last && last->tid) || is_target(control, task))
        send_last_totals(sample, control, task, last);
    return 0;
}
