/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Holds the search for a thread's stacks, and finds the tops of the main and thread stacks. */
#pragma once

#include "thread_stack.h"

enum {
    MAX_SPANS = 32,
    WAKE_SLOTS = 64,
    RUNTIME_STATE_WORDS = 32,
    /* A stack pointer further than this from a known top is on some other stack. */
    MAX_TOP_DISTANCE = 64 << 20,
};

struct stack_search {
    __u64 sp, fp; /* on the stack to copy next; sp is 0 if there is none */
    __u64 first_stack_top, pthread;
    __u64 signal_stack_start, signal_stack_end;
    __u64 signal_frame_addr;
    __u64 ordinary_top;
    __u64 thread_stack_top; /* once it is known that the thread's own stack is in use */
    __u64 cut_stack_top;    /* of a stack whose root end is still to be copied */
    __u32 is_main_thread, is_over_limit;
    __u32 has_runtime_stacks; /* a runtime has recognised the thread as its own */
    __u32 is_stranded;        /* a stack had no known top, and no switch led on from it */
    __u32 span_count, span_index, next_lead;
    __u64 copied_size;
    __u64 runtime_state[RUNTIME_STATE_WORDS]; /* that runtime's; from here on nothing is zeroed */
    struct span {
        __u64 start, end;
    } spans[MAX_SPANS]; /* those that have been copied, if the program switches stacks */
    struct wake_count {
        __u64 key, count;
    } wakes[WAKE_SLOTS];
};

DEFINE_PER_CPU(stack_search_scratch, struct stack_search);

/* Returns NULL, or the thread's own stack with an estimate for a start that is unknown. */
static __always_inline const struct thread_stack *own_stack(struct capture *capture,
                                                            const struct stack_search *search)
{
    struct thread_stack *stack = only_value(&thread_stack_scratch);
    if (!stack)
        return NULL;
    stack->pthread = search->pthread;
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
    __u64 sp = search->sp, pthread = search->pthread;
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
