/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * A thread's stack ends below its struct pthread, but what lies far below may be a coroutine's
 * stack, and much of what lies between may be thread-local data. glibc's private struct pthread
 * tells. What fails a check is not used, and then more is copied, never less.
 */
#pragma once

#include "arch.h"
#include "stack_span.h"

enum {
    START_THREAD_FRAME_SIZE = 1024,
    PTHREAD_SEARCH_WORDS = 64,
    PTHREAD_MAX_SIZE = 8192,
};

struct thread_stack {
    __u64 pthread;
    __u64 start; /* 0 if unknown */
    __u64 top;   /* above start_thread's frame, or else the struct pthread */
    __u64 index;
    __u64 words[PTHREAD_SEARCH_WORDS + 1];
};

DEFINE_PER_CPU(thread_stack_scratch, struct thread_stack);

/* Looks for the address and the size of a block that ends soon after the struct pthread. */
DEFINE_STEP(find_stack_block)
{
    struct thread_stack *stack = only_value(&thread_stack_scratch);
    if (!stack)
        return 1;
    const __u64 *words = stack->words + (stack->index & (PTHREAD_SEARCH_WORDS - WORDS_PER_STEP));
    stack->index += WORDS_PER_STEP;
    for (int i = 0; i < WORDS_PER_STEP; i++) {
        if (words[i] + words[i + 1] - stack->pthread < PTHREAD_TO_BLOCK_END &&
            words[i + 1] - PTHREAD_MAX_SIZE < words[i] &&
            (TLS_LIES_BELOW_PTHREAD || words[i] < stack->pthread)) {
            stack->start = words[i];
            return 1;
        }
    }
    return 0;
}

#if TLS_LIES_BELOW_PTHREAD

/* The buffer is believed if the stack pointer that it has saved is that of a frame around it. */
static __always_inline __u64 find_start_thread_frame(struct capture *capture, __u64 pthread,
                                                     __u64 pointer_guard)
{
    struct cleanup_buffer buffer;
    __u64 addr = 0;
    read_user(capture, &addr, sizeof(addr), pthread + PTHREAD_CLEANUP_BUFFER);
    if (!addr || addr >= pthread - START_THREAD_FRAME_SIZE ||
        read_user(capture, &buffer, sizeof(buffer), addr) || buffer.previous ||
        addr - glibc_demangle(buffer.mangled_sp, pointer_guard) >= START_THREAD_FRAME_SIZE)
        return 0;
    return addr;
}

/* Fills in `start` and `top` for `pthread`. */
DEFINE_STEP(read_thread_stack)
{
    struct thread_stack *stack = only_value(&thread_stack_scratch);
    struct pthread_header header;
    if (!stack)
        return 1;
    __u64 pthread = stack->top = stack->pthread;
    stack->start = stack->index = 0;
    if (read_user(capture, &header, sizeof(header), pthread) || header.self != pthread ||
        read_user(capture, stack->words, sizeof(stack->words), pthread + PTHREAD_SEARCH_START))
        return 1;
    repeat(capture, find_stack_block, PTHREAD_SEARCH_WORDS / WORDS_PER_STEP);
    if (!stack->start)
        return 1;
    __u64 frame = find_start_thread_frame(capture, pthread, header.pointer_guard);
    if (frame >= stack->start)
        stack->top = frame + START_THREAD_FRAME_SIZE;
    else if (frame)
        stack->start = 0;
    return 1;
}

#else

/* The stack reaches right up to the struct pthread. */
DEFINE_STEP(read_thread_stack)
{
    struct thread_stack *stack = only_value(&thread_stack_scratch);
    if (!stack)
        return 1;
    stack->top = stack->pthread;
    stack->start = stack->index = 0;
    if (!read_user(capture, stack->words, sizeof(stack->words), stack->top + PTHREAD_SEARCH_START))
        repeat(capture, find_stack_block, PTHREAD_SEARCH_WORDS / WORDS_PER_STEP);
    return 1;
}

#endif
