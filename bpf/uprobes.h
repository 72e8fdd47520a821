/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Sends what the kernel has set aside for another tracer's uprobes in a thread. */
#pragma once

#include "arch.h"
#include "capture.h"

struct uprobe_walk {
    struct return_instance *next;
    struct uprobe_part part;
};

DEFINE_PER_CPU(uprobe_scratch, struct uprobe_walk);

static __always_inline struct hijacked_return read_return(struct return_instance *instance)
{
    return (struct hijacked_return){ BPF_CORE_READ(instance, stack),
                                     BPF_CORE_READ(instance, orig_ret_vaddr) };
}

DEFINE_STEP(add_hijacked_return)
{
    struct uprobe_walk *walk = only_value(&uprobe_scratch);
    struct return_instance *instance = walk ? walk->next : NULL;
    /* A step is verified by itself, also in a kernel without uprobes. */
    if (!bpf_core_field_exists(instance->stack) || !walk || !instance)
        return 1;
    struct uprobe_state *state = &walk->part.state;
    state->returns[state->return_count++ % MAX_HIJACKED_RETURNS] = read_return(instance);
    walk->next = BPF_CORE_READ(instance, next);
    return 0;
}

static __always_inline void send_uprobe_state(struct capture *capture, struct task_struct *task,
                                              struct sample_record *sample)
{
    if (!bpf_core_field_exists(task->utask))
        return;
    struct uprobe_task *utask = BPF_CORE_READ(task, utask);
    struct uprobe_walk *walk = utask ? only_value(&uprobe_scratch) : NULL;
    if (!walk)
        return;
    struct uprobe_state *state = &walk->part.state;
    state->step_addr = BPF_CORE_READ(utask, xol_vaddr);
    state->probed_addr = BPF_CORE_READ(utask, vaddr);
    breakpoint_code code[2] = { 0 };
    read_user(capture, code, sizeof(code), sample->user.registers[REGISTER_IP] - sizeof(code[0]));
    state->follows_breakpoint = (code[0] == BREAKPOINT) & (sample->kernel_depth != 0);
    state->is_at_breakpoint = (code[1] == BREAKPOINT) & (sample->kernel_depth != 0);
    if (bpf_core_field_exists(utask->ri_pool))
        state->last_returned = read_return(BPF_CORE_READ(utask, ri_pool));
    state->return_count = 0;
    walk->next = BPF_CORE_READ(utask, return_instances);
    repeat(capture, add_hijacked_return, MAX_HIJACKED_RETURNS);

    __u64 size = offsetof(struct uprobe_part, state.returns) +
                 state->return_count * sizeof(struct hijacked_return);
    barrier_var(size);
    if (size <= sizeof(walk->part) && send_part(capture, &walk->part, size, RECORD_UPROBE_PART))
        sample->user.flags |= SNAPSHOT_RING_FULL;
}
