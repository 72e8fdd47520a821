/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Copies one span of user memory into the ring, in parts, and around the pages that are absent. */
#pragma once

#include "arch.h"
#include "stack_span.h"
#include "stack_switch.h"
#include "thinning.h"

enum {
    MAX_STACK_PAGES = MAX_STACK_SIZE / PAGE_SIZE,
    /* The verifier follows a loop round by round, so long loops are made of two short ones. */
    COPY_ROUNDS = 18,
    /* Where a stack's top is unknown, this much is copied, and more while it looks like a stack. */
    UNKNOWN_STACK_SIZE = 2 * STACK_CHUNK_SIZE,
    MAX_ABSENT_PAGES_IF_UNKNOWN = 4,
    INSPECTED_WORDS = 64,
};

_Static_assert(COPY_ROUNDS *COPY_ROUNDS > MAX_STACK_PAGES + MAX_STACK_SIZE / STACK_CHUNK_SIZE,
               "each page may be read alone, after its chunk has failed");

/* Goes on if the end of the last part holds what may be a return address. */
DEFINE_STEP(extend_copy)
{
    struct stack_copy *copy = only_value(&stack_scratch);
    if (!copy)
        return 1;
    const __u64 *words = (const __u64 *)(copy->part.bytes + STACK_CHUNK_SIZE) - INSPECTED_WORDS;
    words += copy->words_inspected & (INSPECTED_WORDS - WORDS_PER_STEP);
    copy->words_inspected += WORDS_PER_STEP;
    for (int i = 0; i < WORDS_PER_STEP; i++) {
        if (is_program_code(copy, strip_return_address(words[i]))) {
            copy->end_addr += STACK_CHUNK_SIZE;
            copy->planned_size += STACK_CHUNK_SIZE;
            return 1;
        }
    }
    return 0;
}

/* One absent page fails a whole read. A large local array can leave such a hole. */
static __always_inline void pass_failed_read(struct stack_copy *copy, __u64 size)
{
    if (copy->pages_alone) {
        copy->next_addr += size;
        copy->absent_pages_left--;
    } else {
        copy->pages_alone = STACK_CHUNK_SIZE / PAGE_SIZE;
    }
}

static __always_inline bool stack_copy_is_over(const struct stack_copy *copy)
{
    return copy->next_addr >= copy->end_addr || !copy->absent_pages_left || copy->ring_full ||
           copy->is_left_out;
}

DEFINE_STEP(copy_chunk)
{
    struct stack_copy *copy = only_value(&stack_scratch);
    if (!copy || stack_copy_is_over(copy) || thinning_leaves_out(capture, copy))
        return 1;
    __u64 size = copy->end_addr - copy->next_addr;
    __u64 rest_of_page = PAGE_SIZE - copy->next_addr % PAGE_SIZE;
    if (copy->pages_alone && size > rest_of_page)
        size = rest_of_page;
    barrier_var(size);
    if (size > STACK_CHUNK_SIZE)
        size = STACK_CHUNK_SIZE;
    if (read_user(capture, copy->part.bytes, size, copy->next_addr)) {
        pass_failed_read(copy, size);
        return 0;
    }

    copy->part.start_addr = copy->next_addr;
    copy->part_size = size;
    if (copy->follows_switches)
        find_switches(capture, copy);
    size = copy->part_size;
    barrier_var(size);
    if (size > STACK_CHUNK_SIZE)
        return 1;
    if (send_part(capture, &copy->part, offsetof(struct stack_part, bytes) + size,
                  RECORD_STACK_PART)) {
        copy->ring_full = true;
        return 1;
    }
    copy->parts_sent++;
    copy->next_addr += size;
    if (copy->pages_alone)
        copy->pages_alone--;
    if (size == STACK_CHUNK_SIZE && copy->next_addr == copy->end_addr &&
        copy->end_addr < copy->may_extend_to)
        repeat(capture, extend_copy, INSPECTED_WORDS / WORDS_PER_STEP);
    return 0;
}

DEFINE_STEP(copy_chunks)
{
    repeat(capture, copy_chunk, COPY_ROUNDS);
    const struct stack_copy *copy = only_value(&stack_scratch);
    return !copy || stack_copy_is_over(copy);
}

/* A `top` of 0 is unknown. */
static __always_inline void stack_copy_aim(struct stack_copy *copy, __u64 start, __u64 top)
{
    __u64 size = top ? top - start : UNKNOWN_STACK_SIZE;
    copy->next_addr = start;
    copy->end_addr = start + (size < MAX_STACK_SIZE ? size : MAX_STACK_SIZE);
    copy->planned_size += copy->end_addr - start;
    copy->may_extend_to = top ? 0 : start + MAX_STACK_SIZE;
    copy->absent_pages_left = top ? MAX_STACK_PAGES : MAX_ABSENT_PAGES_IF_UNKNOWN;
    copy->pages_alone = 0;
}
