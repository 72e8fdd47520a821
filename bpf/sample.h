/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Takes one sample of a task: who it is, its kernel stack and its user stack. */
#pragma once

#include "arch.h"
#include "capture.h"
#include "client_context.h"
#include "otel_context.h"
#include "runtime/walkers.h"
#include "target.h"
#include "uprobes.h"
#include "user_stack.h"

static __always_inline struct capture capture_begin(enum mode_id mode)
{
    return (struct capture){
        .time_ns = bpf_ktime_get_ns(),
        .stream = bpf_get_smp_processor_id() * MODE_COUNT + mode,
    };
}

/* Fills in all but the stacks and the values. */
static __always_inline void sample_begin(struct sample_record *sample,
                                         const struct capture *capture,
                                         const struct control *control, struct task_struct *task)
{
    fill_header(capture, &sample->header, RECORD_SAMPLE);
    identify(control, task, &sample->id);
    sample->thread_start_ns = task->start_time;
    sample->cgroup_id = cgroup_id_of(task);
    sample->v1_cgroup_id = v1_cgroup_id_of(control, task);
    struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    bpf_core_read(sample->process_name, TASK_NAME_SIZE, &leader->comm);
    bpf_core_read(sample->thread_name, TASK_NAME_SIZE, &task->comm);
    sample->mode = capture->stream % MODE_COUNT;
    sample->flags = 0;
    sample->kernel_depth = 0;
}

static __always_inline void sample_set_kernel_size(struct sample_record *sample, long size)
{
    sample->kernel_depth = size > 0 ? (__u64)size / sizeof(__u64) : 0;
}

/* Kernel threads, I/O workers, exiting tasks and tasks within execve have no user stack to speak
 * of. */
static __always_inline bool has_user_stack(struct task_struct *task)
{
    return BPF_CORE_READ(task, mm) && !(task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING)) &&
           !BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
}

/* Returns false if there is none. */
static __always_inline bool sample_begin_user_stack(struct sample_record *sample,
                                                    struct capture *capture,
                                                    struct task_struct *task)
{
    if (!has_user_stack(task))
        return false;
    read_user_registers(task, &sample->user);
    /* The kernel's other workers within a process have their registers cleared. */
    if (!sample->user.registers[REGISTER_IP] && !sample->user.registers[REGISTER_SP])
        return false;
    sample->flags |= SAMPLE_HAS_USER_STACK;
    sample->user.first_stack_top = sample->id.first_stack_top;
    send_uprobe_state(capture, task, sample);
    send_otel_context(capture, task, &sample->id);
    send_client_context(capture, task, &sample->id);
    return true;
}

static __always_inline long sample_send(struct sample_record *sample)
{
    __u64 depth = sample->kernel_depth;
    barrier_var(depth);
    if (depth > MAX_KERNEL_FRAMES)
        depth = MAX_KERNEL_FRAMES;
    bool is_urgent =
        sample->flags & SAMPLE_WAKES ||
        (sample->flags & SAMPLE_HAS_USER_STACK && sample->user.flags & SNAPSHOT_NEW_KIND_OF_STACK);
    return ring_send(sample, offsetof(struct sample_record, kernel_addrs) + depth * sizeof(__u64),
                     is_urgent ? WAKE_NOW : WAKE_WHEN_FILLING);
}

#ifdef CAPTURE_OTHER_TASK

/* Returns false if the ring had room for none of it. */
static __always_inline bool sample_add_user_stack(struct sample_record *sample,
                                                  struct capture *capture, struct task_struct *task)
{
    return !sample_begin_user_stack(sample, capture, task) ||
           (run_walkers(capture, task, sample) && send_user_stack(capture, task, &sample->user));
}

#else

/*
 * Completes and sends the sample in sample_scratch, or returns false if it is lost or left out. It
 * is of the current task. `walkers` comes from DEFINE_WALKER_SLOTS.
 */
static __always_inline bool sample_finish(void *ctx, void *walkers, struct sample_record *sample,
                                          struct capture *capture, struct task_struct *task)
{
    bool fits =
        !sample_begin_user_stack(sample, capture, task) ||
        (run_walkers(ctx, walkers, sample) && send_user_stack(capture, task, &sample->user));
    if (fits && sample_send(sample) == 0)
        return true;
    if (!thinning_left_out())
        count_lost_samples(LOST_RING_FULL, sample_weight(sample));
    return false;
}

#endif
