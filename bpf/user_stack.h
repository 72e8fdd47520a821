/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds the live part of each stack that a thread is using, and has it copied. One stack can lead
 * to another: a signal's to the interrupted one, Go's system stack to a goroutine's and back,
 * and any stack to the one from which a known switch came.
 */
#pragma once

#include "go_stack.h"
#include "stack_copy.h"
#include "thread_stack.h"

enum {
    MAX_SPANS = 32,
    MAX_BYTES_BEFORE_LEAD = 2 * MAX_STACK_SIZE, /* no switch is followed once this much is copied */
    WAKE_SLOTS = 64,
    WAKES_PER_PROGRAM = 4,
    /* A stack pointer further than this from a known top is on some other stack. */
    MAX_TOP_DISTANCE = 64 << 20,
    /* Of a stack that is over the limit, this much of the root end is copied too. It makes the
     * stack whole if the bulk is one large local array. */
    ROOT_END_SIZE = 2 * STACK_CHUNK_SIZE,
};

/* The kernel's signal frame lies below the saved vector registers, and points to them. */
enum {
    VECTOR_STATE_ALIGNMENT = 64,
    MIN_VECTOR_STATE_SIZE = 512,
    VECTOR_STATE_ROUNDS = 14,           /* squared, they cover over 12 KiB; AMX needs 11 */
    SIGNAL_VECTOR_STATE_POINTER = -224, /* these count from the vector registers */
    SIGNAL_SP = -288,
    SIGNAL_BP = -328,
};

struct stack_search {
    __u64 sp, bp; /* on the stack to copy next; sp is 0 if there is none */
    __u64 first_stack_top, thread_pointer, go_register;
    __u64 go_guess; /* of the address of Go's g */
    __u64 signal_stack_start, signal_stack_end;
    __u64 vector_state_addr;
    __u64 ordinary_top;
    __u64 thread_stack_top; /* once it is known that the thread's own stack is in use */
    __u64 cut_stack_top;    /* of a stack whose root end is still to be copied */
    __u32 is_main_thread, is_go, has_left_go_stack, is_over_limit;
    __u32 is_stranded; /* a stack had no known top, and no switch led on from it */
    __u32 span_count, span_index, next_lead;
    __u64 copied_size;
    struct go_thread go;
    struct span {
        __u64 start, end;
    } spans[MAX_SPANS]; /* those that have been copied, if the program switches stacks */
    struct wake_count {
        __u64 key, count;
    } wakes[WAKE_SLOTS];
};

DEFINE_PER_CPU(stack_search_scratch, struct stack_search);

DEFINE_STEP(find_go_thread)
{
    struct stack_search *search = only_value(&stack_search_scratch);
    if (search)
        search->is_go =
            read_go_thread(capture, &search->go, search->go_guess, search->thread_pointer);
    return 1;
}

/*
 * The g is the last thread-local word, unless Go is linked into another program. Then only Go's own
 * code has it at hand, in a register, and that code runs on a stack of Go's.
 */
static __always_inline void find_go_in_thread_storage(struct capture *capture,
                                                      struct stack_search *search)
{
    if (search->thread_pointer)
        read_user(capture, &search->go_guess, sizeof(search->go_guess),
                  search->thread_pointer - sizeof(search->go_guess));
    repeat(capture, find_go_thread, 1);
}

static __always_inline void find_go_in_register(struct capture *capture,
                                                struct stack_search *search)
{
    search->go_guess = search->go_register;
    repeat(capture, find_go_thread, 1);
}

DEFINE_STEP(try_signal_frame)
{
    struct stack_search *search = only_value(&stack_search_scratch);
    __u64 pointer;
    if (!search)
        return 1;
    __u64 addr = search->vector_state_addr;
    if (read_user(capture, &pointer, sizeof(pointer), addr + SIGNAL_VECTOR_STATE_POINTER))
        pointer = 0;
    if (pointer != addr) {
        search->vector_state_addr -= VECTOR_STATE_ALIGNMENT;
        return addr < search->signal_stack_start;
    }
    read_user(capture, &search->sp, sizeof(search->sp), addr + SIGNAL_SP);
    read_user(capture, &search->bp, sizeof(search->bp), addr + SIGNAL_BP);
    return 1;
}

DEFINE_STEP(find_interrupted_stack)
{
    repeat(capture, try_signal_frame, VECTOR_STATE_ROUNDS);
    const struct stack_search *search = only_value(&stack_search_scratch);
    return !search || search->sp || search->vector_state_addr < search->signal_stack_start;
}

/* Returns NULL, or the thread's own stack with an estimate for a start that is unknown. */
static __always_inline const struct thread_stack *own_stack(struct capture *capture,
                                                            const struct stack_search *search)
{
    struct thread_stack *stack = only_value(&thread_stack_scratch);
    if (!stack)
        return NULL;
    stack->thread_pointer = search->thread_pointer;
    repeat(capture, read_thread_stack, 1);
    /* A main thread is on such a stack only as a child forked from a pthread. */
    if (!stack->start)
        stack->start = search->is_main_thread ? stack->top : stack->top - MAX_TOP_DISTANCE;
    return stack;
}

DEFINE_STEP(find_ordinary_top)
{
    struct stack_search *search = only_value(&stack_search_scratch);
    if (!search)
        return 1;
    __u64 sp = search->sp, pthread = search->thread_pointer;
    search->ordinary_top = 0;
    if (search->first_stack_top - sp <= pthread - sp) {
        if (search->first_stack_top - sp < MAX_TOP_DISTANCE)
            search->ordinary_top = search->first_stack_top;
    } else if (pthread - sp < STACK_CHUNK_SIZE) {
        search->ordinary_top = search->thread_stack_top = pthread;
    } else if (pthread - sp < MAX_TOP_DISTANCE) {
        const struct thread_stack *stack = own_stack(capture, search);
        if (stack && sp >= stack->start)
            search->ordinary_top = search->thread_stack_top =
                sp < stack->top ? stack->top : pthread;
    }
    return 1;
}

/* The top of the process's first stack or of the thread's own, or 0 if sp is on neither. */
static __always_inline __u64 ordinary_stack_top(struct capture *capture,
                                                struct stack_search *search)
{
    repeat(capture, find_ordinary_top, 1);
    return search->ordinary_top;
}

/* These return the top of the stack at search->sp, and set that to the next stack's. */
static __always_inline __u64 leave_signal_stack(struct capture *capture,
                                                struct stack_search *search)
{
    __u64 top = search->signal_stack_end;
    search->sp = 0;
    search->vector_state_addr = (top - MIN_VECTOR_STATE_SIZE) & -(__u64)VECTOR_STATE_ALIGNMENT;
    repeat(capture, find_interrupted_stack, VECTOR_STATE_ROUNDS);
    search->signal_stack_end = 0;
    return top;
}

static __always_inline __u64 leave_go_stack(struct capture *capture, struct stack_search *search)
{
    const struct go_g *system = &search->go.system, *goroutine = &search->go.goroutine;
    __u64 top, next_sp = 0;
    if (go_stack_holds(goroutine, search->sp)) {
        top = goroutine->stack_end;
        if (system->stack_end - system->saved_sp > GO_IDLE_SYSTEM_STACK_SIZE &&
            search->go.is_pthread)
            next_sp = system->saved_sp;
    } else {
        top = !search->go.is_pthread && go_stack_holds(system, search->sp)
                  ? system->stack_end
                  : ordinary_stack_top(capture, search);
        if (!search->has_left_go_stack)
            next_sp = go_goroutine_sp(capture, &search->go, search->bp);
    }
    search->sp = search->has_left_go_stack ? 0 : next_sp;
    search->has_left_go_stack = true;
    return top;
}

static __always_inline __u64 leave_stack(struct capture *capture, struct stack_search *search)
{
    if (search->sp >= search->signal_stack_start && search->sp < search->signal_stack_end)
        return leave_signal_stack(capture, search);
    if (!search->is_go) {
        __u64 top = ordinary_stack_top(capture, search);
        if (!top)
            find_go_in_register(capture, search);
        if (!search->is_go) {
            search->sp = 0;
            return top;
        }
    }
    return leave_go_stack(capture, search);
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
    __builtin_memset(search, 0, offsetof(struct stack_search, go));
    search->sp = user->registers[REGISTER_SP];
    search->bp = user->registers[REGISTER_BP];
    search->go_register = user->registers[REGISTER_R14];
    search->first_stack_top = user->first_stack_top;
    search->thread_pointer = thread_pointer(task);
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
    switches->thread_stack_top = search->thread_pointer;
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
    user->go = (struct go_snapshot){ 0 };
    if (!search->is_go)
        return;
    const struct go_g *goroutine = &search->go.goroutine;
    user->go =
        (struct go_snapshot){ search->go.system.saved_sp, goroutine->stack_start,
                              goroutine->stack_end, goroutine->saved_sp, goroutine->saved_ip };
}

/* Returns false if the ring had room for none of it. */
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
    copy->parts_sent = copy->ring_full = 0;
    find_go_in_thread_storage(capture, search);
    user->program_key = copy->code_end - copy->code_start;
    copy->follows_switches = switch_search_begin(user);
    if (copy->follows_switches)
        repeat(capture, bound_own_stacks, 1);
    repeat(capture, copy_next_span, MAX_SPANS);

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
