/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Copies the live part of a user stack into the ring. */
#pragma once

#include "capture.h"
#include "x86_64.h"

enum {
    /* A stack pointer further than this from a known top is on some other stack. */
    MAX_TOP_DISTANCE = 64 << 20,
    UNKNOWN_STACK_SIZE = 2 * STACK_CHUNK_SIZE,
    MAX_COPY_STEPS = 64,
};

struct stack_copy {
    __u64 next_addr, end_addr;
    __u32 by_page; /* a larger read has failed */
    __u32 parts_sent;
    __u32 ring_full;
    struct stack_part part;
};

DEFINE_PER_CPU(stack_scratch, struct stack_copy);

DEFINE_STEP(copy_chunk)
{
    struct stack_copy *copy = only_value(&stack_scratch);
    if (!copy || copy->next_addr >= copy->end_addr)
        return 1;
    __u64 size = copy->end_addr - copy->next_addr;
    __u64 rest_of_page = PAGE_SIZE - copy->next_addr % PAGE_SIZE;
    if (copy->by_page && size > rest_of_page)
        size = rest_of_page;
    barrier_var(size);
    if (size > STACK_CHUNK_SIZE)
        size = STACK_CHUNK_SIZE;

    if (read_user(capture, copy->part.bytes, size, copy->next_addr)) {
        /* One absent page fails a whole read. A large local array can leave such a hole. */
        if (copy->by_page)
            copy->next_addr += size;
        copy->by_page = true;
        return 0;
    }
    copy->part.start_addr = copy->next_addr;
    if (send_part(capture, &copy->part, offsetof(struct stack_part, bytes) + size,
                  RECORD_STACK_PART)) {
        copy->ring_full = true;
        return 1;
    }
    copy->parts_sent++;
    copy->next_addr += size;
    return 0;
}

/* The nearest known top above the stack pointer, or 0. A child forked from a pthread stays on that
 * stack. */
static __always_inline __u64 stack_top(struct task_struct *task, const struct user_snapshot *user)
{
    __u64 sp = user->registers[REGISTER_SP];
    __u64 to_first = user->first_stack_top - sp, to_thread = thread_pointer(task) - sp;
    __u64 distance = to_first < to_thread ? to_first : to_thread;
    return distance < MAX_TOP_DISTANCE ? sp + distance : 0;
}

/* Returns false if the ring had room for none of it. */
static __always_inline bool send_user_stack(struct capture *capture, struct task_struct *task,
                                            struct user_snapshot *user)
{
    struct stack_copy *copy = only_value(&stack_scratch);
    if (!copy)
        return false;
    __u64 start = user->registers[REGISTER_SP] - RED_ZONE_SIZE;
    __u64 top = stack_top(task, user);
    __u64 size = top ? top - start : UNKNOWN_STACK_SIZE;
    copy->next_addr = start;
    copy->end_addr = start + (size < MAX_STACK_SIZE ? size : MAX_STACK_SIZE);
    copy->by_page = copy->parts_sent = copy->ring_full = 0;
    repeat(capture, copy_chunk, MAX_COPY_STEPS);

    if (copy->ring_full)
        user->flags |= SNAPSHOT_RING_FULL;
    else if (copy->next_addr != top)
        user->flags |= SNAPSHOT_OVER_LIMIT;
    return copy->parts_sent || !copy->ring_full;
}
