/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds the live part of each stack that a thread is using, and has it copied. One stack can lead
 * to another: a signal's to the interrupted one, a runtime's system stack to a coroutine's and
 * back, and any stack to the one from which a known switch came.
 */
#pragma once

#include "runtime/stacks.h"
#include "stack_copy.h"
#include "stack_search.h"

enum {
    MAX_BYTES_BEFORE_LEAD = 2 * MAX_STACK_SIZE, /* no switch is followed once this much is copied */
    WAKES_PER_PROGRAM = 4,
    /* Of a stack that is over the limit, this much of the root end is copied too. It makes the
     * stack whole if the bulk is one large local array. */
    ROOT_END_SIZE = 2 * STACK_CHUNK_SIZE,
};

DEFINE_STEP(try_signal_frame)
{
    struct stack_search *search = only_value(&stack_search_scratch);
    if (!search)
        return 1;
    __u64 addr = search->signal_frame_addr;
    if (read_signal_frame(capture, addr, &search->sp, &search->fp))
        return 1;
    search->signal_frame_addr -= SIGNAL_FRAME_STRIDE;
    return addr < search->signal_stack_start;
}

DEFINE_STEP(find_interrupted_stack)
{
    repeat(capture, try_signal_frame, SIGNAL_FRAME_ROUNDS);
    const struct stack_search *search = only_value(&stack_search_scratch);
    return !search || search->sp || search->signal_frame_addr < search->signal_stack_start;
}

/* These two return the top of the stack at search->sp, and set that to the next stack's. */
static __always_inline __u64 leave_signal_stack(struct capture *capture,
                                                struct stack_search *search)
{
    __u64 top = search->signal_stack_end;
    search->sp = 0;
    search->signal_frame_addr = highest_signal_frame(top);
    repeat(capture, find_interrupted_stack, SIGNAL_FRAME_ROUNDS);
    search->signal_stack_end = 0;
    return top;
}

static __always_inline __u64 leave_stack(struct capture *capture, struct stack_search *search)
{
    if (search->sp >= search->signal_stack_start && search->sp < search->signal_stack_end)
        return leave_signal_stack(capture, search);
    if (!search->has_runtime_stacks) {
        __u64 top = ordinary_stack_top(capture, search);
        if (!top)
            runtime_stacks_look_again(capture, search);
        if (!search->has_runtime_stacks) {
            search->sp = 0;
            return top;
        }
    }
    return runtime_stacks_leave(capture, search);
}

DEFINE_STEP(aim_at_next_span)
{
    struct stack_search *search = only_value(&stack_search_scratch);
    struct stack_copy *copy = only_value(&stack_scratch);
    if (!search || !copy)
        return 1;
    if (search->cut_stack_top) {
        stack_copy_aim(copy, search->cut_stack_top - ROOT_END_SIZE, search->cut_stack_top);
        search->cut_stack_top = 0;
        return 1;
    }
    __u64 start = search->sp - RED_ZONE_SIZE;
    struct switch_search *switches = copy->follows_switches ? only_value(&switch_scratch) : NULL;
    if (switches)
        switch_search_aim(switches, search->sp);
    __u64 top = leave_stack(capture, search);
    stack_copy_aim(copy, start, top);
    if (top && top - start > MAX_STACK_SIZE)
        search->cut_stack_top = top;
    return 1;
}

/* Drops the lead if the next span holds it. */
DEFINE_STEP(compare_with_span)
{
    struct stack_search *search = only_value(&stack_search_scratch);
    if (!search || search->span_index >= search->span_count)
        return 1;
    const struct span *span = &search->spans[search->span_index++ % MAX_SPANS];
    if (search->sp - span->start < span->end - span->start)
        search->sp = 0;
    return !search->sp;
}

DEFINE_STEP(take_lead)
{
    struct stack_search *search = only_value(&stack_search_scratch);
    const struct switch_search *switches = only_value(&switch_scratch);
    if (!search || !switches || search->sp || search->next_lead >= switches->lead_count ||
        search->copied_size > MAX_BYTES_BEFORE_LEAD)
        return 1;
    search->sp = switches->leads[search->next_lead++ % MAX_LEADS];
    search->span_index = 0;
    repeat(capture, compare_with_span, MAX_SPANS);
    return 0;
}

DEFINE_STEP(finish_switched_span)
{
    struct stack_search *search = only_value(&stack_search_scratch);
    const struct switch_search *switches = only_value(&switch_scratch);
    const struct stack_copy *copy = only_value(&stack_scratch);
    if (!search || !switches || !copy || search->cut_stack_top)
        return 1;
    search->spans[search->span_count++ % MAX_SPANS] =
        (struct span){ switches->span_sp, copy->next_addr };
    search->copied_size += copy->next_addr - switches->span_sp + RED_ZONE_SIZE;
    if (switches->has_switch)
        search->is_stranded = false;
    repeat(capture, take_lead, MAX_LEADS);
    return 1;
}

DEFINE_STEP(copy_next_span)
{
    struct stack_search *search = only_value(&stack_search_scratch);
    struct stack_copy *copy = only_value(&stack_scratch);
    if (!search || !copy)
        return 1;
    repeat(capture, aim_at_next_span, 1);
    repeat(capture, copy_chunks, COPY_ROUNDS);
    if (copy->is_left_out)
        return 1;
    if (search->cut_stack_top || (copy->may_extend_to && copy->absent_pages_left))
        search->is_over_limit = true;
    if (copy->may_extend_to)
        search->is_stranded = true;
    if (copy->follows_switches)
        repeat(capture, finish_switched_span, 1);
    return copy->ring_full || !(search->sp || search->cut_stack_top);
}

static __always_inline void begin_stack_search(struct stack_search *search,
                                               struct task_struct *task,
                                               const struct user_snapshot *user)
{
    __builtin_memset(search, 0, offsetof(struct stack_search, runtime_state));
    search->sp = user->registers[REGISTER_SP];
    search->fp = user->registers[REGISTER_FP];
    search->first_stack_top = user->first_stack_top;
    search->pthread = pthread_of(task);
    search->signal_stack_start = task->sas_ss_sp;
    search->signal_stack_end = task->sas_ss_sp + task->sas_ss_size;
    search->is_main_thread = task->pid == task->tgid;
}

DEFINE_STEP(bound_own_stacks)
{
    const struct stack_search *search = only_value(&stack_search_scratch);
    struct switch_search *switches = only_value(&switch_scratch);
    const struct thread_stack *stack = search ? own_stack(capture, search) : NULL;
    if (!search || !switches || !stack)
        return 1;
    switches->first_stack_top = search->first_stack_top;
    switches->first_stack_start = search->first_stack_top - MAX_TOP_DISTANCE;
    switches->thread_stack_top = search->pthread;
    switches->thread_stack_start = stack->start;
    return 1;
}

/* True for a program's first few stranded stacks on this CPU, and again once it has switches. */
static __always_inline bool may_teach_switch(struct stack_search *search, __u64 key)
{
    struct wake_count *wakes = &search->wakes[key * 0x9e3779b97f4a7c15 >> 32 & (WAKE_SLOTS - 1)];
    if (wakes->key != key)
        *wakes = (struct wake_count){ key };
    return wakes->count++ < WAKES_PER_PROGRAM;
}

static __always_inline void describe_stacks(const struct stack_search *search,
                                            struct user_snapshot *user)
{
    user->thread_stack_top = search->thread_stack_top;
    user->runtime_stacks = (struct runtime_stacks){ 0 };
    if (search->has_runtime_stacks)
        runtime_stacks_describe(search, &user->runtime_stacks);
}

/* Returns false if the ring had room for none of it, or if thinning left it out. */
static __always_inline bool send_user_stack(struct capture *capture, struct task_struct *task,
                                            struct user_snapshot *user)
{
    struct stack_search *search = only_value(&stack_search_scratch);
    struct stack_copy *copy = only_value(&stack_scratch);
    if (!search || !copy)
        return false;
    begin_stack_search(search, task, user);
    copy->code_start = BPF_CORE_READ(task, mm, start_code);
    copy->code_end = BPF_CORE_READ(task, mm, end_code);
    read_user(capture, user->code, sizeof(user->code), user->registers[REGISTER_IP]);
    copy->planned_size = copy->parts_sent = copy->ring_full = 0;
    runtime_stacks_begin(capture, search, task, user);
    user->program_key = copy->code_end - copy->code_start;
    copy->follows_switches = switch_search_begin(user);
    if (copy->follows_switches)
        repeat(capture, bound_own_stacks, 1);
    repeat(capture, copy_next_span, MAX_SPANS);
    if (copy->is_left_out)
        return false;

    if (search->is_stranded &&
        may_teach_switch(search, user->program_key * 2 + copy->follows_switches))
        user->flags |= SNAPSHOT_NEW_KIND_OF_STACK;
    describe_stacks(search, user);
    if (copy->ring_full)
        user->flags |= SNAPSHOT_RING_FULL;
    else if (search->is_over_limit)
        user->flags |= SNAPSHOT_OVER_LIMIT;
    return copy->parts_sent || !copy->ring_full;
}
