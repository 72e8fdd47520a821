// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * CPU time: turns the firings of a CPU's timer into ticks, and notes the firings that never came.
 *
 * The timer runs somewhat faster than the rate asked for, by an amount that user space keeps
 * changing, so that no loop can keep step with it; see kernel/pace.h. The surplus is left out here.
 */
#define THIN_DEEP_STACKS

#include "mode/locks/watch.h"
#include "sample.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct timer_state {
    /* Each firing adds its surplus. When that passes a random point of a period, the firing is left
     * out and a period is taken off. So each has the same chance, and the count is off by under
     * one.
     */
    __s64 surplus_ns, leave_out_at_ns;

    /* As of the last firing that found a target. */
    __u64 next_due_ns, switch_count;
    __u64 sampling_ns; /* how long its sample took; 0 if it was no tick */
    __u32 tid;
};

DEFINE_PER_CPU(timer_states, struct timer_state);
DEFINE_WALKER_SLOTS(tick_walkers);

/* When this firing was due, or 0 if the kernel does not show it. */
static __always_inline __u64 timer_due_ns(struct bpf_perf_event_data *ctx)
{
    struct bpf_perf_event_data_kern *kernel_ctx = (void *)ctx;
    if (!bpf_core_field_exists(kernel_ctx->event))
        return 0;
    struct perf_event *event = BPF_CORE_READ(kernel_ctx, event);
    return bpf_core_field_exists(event->hw.hrtimer._softexpires)
               ? BPF_CORE_READ(event, hw.hrtimer._softexpires)
               : 0;
}

/* A timer is due at whole periods from its start. If it is late, it skips those it missed. */
static __always_inline void note_missed_firings(struct timer_state *state,
                                                struct cpu_counters *counts,
                                                struct task_struct *task, __u64 due_ns,
                                                __u64 now_ns, __u64 period_ns)
{
    if (!due_ns || now_ns < due_ns)
        return;
    __u64 switch_count = task->nvcsw + task->nivcsw;
    bool ran_throughout = state->tid == task->pid && state->switch_count == switch_count;
    /* A gap of any other length comes from a new start of the timer. */
    __u64 gap_ns = due_ns - state->next_due_ns;
    if (ran_throughout && due_ns > state->next_due_ns && gap_ns % period_ns == 0) {
        /* The interrupt around a sample can cost a few times as much as the sample. */
        if (state->sampling_ns > period_ns / 4)
            counts->overrun_ns += gap_ns;
        else
            counts->skipped_ns += gap_ns;
    }
    state->sampling_ns = 0;
    __u64 late_ns = (now_ns - due_ns) / period_ns * period_ns;
    counts->late_ns += late_ns;
    state->next_due_ns = due_ns + late_ns + period_ns;
    state->switch_count = switch_count;
    state->tid = task->pid;
}

static __always_inline void choose_point(struct timer_state *state, __u64 period_ns)
{
    state->leave_out_at_ns = (__s64)(1 + (bpf_get_prandom_u32() * period_ns >> 32));
}

/*
 * Call for each firing that finds a target. Returns whether it is a tick. `shift_ns` is then what
 * to add to its time, less than a period either way, for the ticks to be evenly spaced.
 */
static __always_inline bool take_tick(struct bpf_perf_event_data *ctx,
                                      const struct control *control, struct task_struct *task,
                                      __u64 now_ns, __s64 *shift_ns)
{
    struct timer_state *state = only_value(&timer_states);
    struct cpu_counters *counts = only_value(&cpu_counters);
    const struct pace *pace =
        &control->paces[bpf_get_smp_processor_id() / CPUS_PER_PACE % MAX_PACES];
    __u64 timer_period_ns = pace->timer_period_ns, catch_up_until_ns = pace->catch_up_until_ns;
    if (!state || !counts || !timer_period_ns)
        return false;
    if (task->pid)
        note_missed_firings(state, counts, task, timer_due_ns(ctx), now_ns, timer_period_ns);

    __u64 surplus_ns = control->period_ns - timer_period_ns, behind_ns = 0;
    if (now_ns < catch_up_until_ns)
        behind_ns = (catch_up_until_ns - now_ns) / timer_period_ns * surplus_ns;
    else
        state->surplus_ns += (__s64)surplus_ns;
    if (!state->leave_out_at_ns)
        choose_point(state, control->period_ns);
    if (state->surplus_ns >= state->leave_out_at_ns) {
        state->surplus_ns -= (__s64)control->period_ns;
        choose_point(state, control->period_ns);
        return false;
    }
    *shift_ns = state->surplus_ns - (__s64)behind_ns;
    counts->ticks++;
    return true;
}

/* The task's saved user registers lie at the top of its kernel stack; interrupts have a stack of
 * their own. */
static __always_inline bool is_on_interrupt_stack(struct task_struct *task, __u64 kernel_sp)
{
    struct pt_regs *saved = (void *)bpf_task_pt_regs(task);
    return kernel_sp < (__u64)BPF_CORE_READ(task, stack) || kernel_sp > (__u64)saved;
}

/* Idle is dropped, but not the interrupts that an idle CPU serves. */
static __always_inline bool is_work_on_idle_cpu(const struct control *control,
                                                struct task_struct *task, __u64 sp)
{
    return !task->pid && control->target_kind == TARGET_ALL && !control->pid_level &&
           is_on_interrupt_stack(task, sp);
}

SEC("perf_event")
int hotwalk_tick(struct bpf_perf_event_data *ctx)
{
    const struct control *control = only_value(&control_map);
    struct task_struct *task = bpf_get_current_task_btf();
    if (!control || !control->recording)
        return 0;
    if (!is_target(control, task) && !is_work_on_idle_cpu(control, task, tick_sp(ctx)))
        return 0;
    struct sample_record *sample = only_value(&sample_scratch);
    if (!sample)
        return 0;

    struct capture capture = capture_begin(MODE_CPU);
    if (!take_tick(ctx, control, task, capture.time_ns, &sample->tick.shift_ns))
        return 0;
    /* A tick in the kernel has the kernel's stack pointer, which says nothing of the depth. */
    struct thinning_place place = { task->pid, is_kernel_addr(tick_ip(ctx)) ? 0 : tick_sp(ctx) };
    if (!thinning_begin(&capture, sample, place))
        return 0;
    sample_begin(sample, &capture, control, task);
    if (control->follows_locks)
        send_held_locks(sample, task->pid);
    if (is_kernel_addr(tick_ip(ctx)))
        sample_set_kernel_size(
            sample, bpf_get_stack(ctx, sample->kernel_addrs, sizeof(sample->kernel_addrs), 0));
    sample_finish(ctx, &tick_walkers, sample, &capture, task);
    struct timer_state *state = only_value(&timer_states);
    if (state)
        state->sampling_ns = bpf_ktime_get_ns() - capture.time_ns;
    return 0;
}
