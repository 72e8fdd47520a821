/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The span of user memory that is being copied. */
#pragma once

#include "capture.h"

enum {
    WORDS_PER_STEP = 8,
};

struct stack_copy {
    __u64 next_addr, end_addr;
    __u64 may_extend_to;        /* for a stack whose top is unknown; else 0 */
    __u64 code_start, code_end; /* of the main program */
    __u64 planned_size;         /* of all the sample's spans so far */
    __u32 part_size;
    __u32 follows_switches; /* the program is known to switch stacks */
    __u32 absent_pages_left;
    __u32 pages_alone; /* how many to read singly, since a larger read has failed */
    __u32 words_inspected;
    __u32 parts_sent;
    __u32 ring_full;
    __u32 is_left_out; /* see thinning.h */
    struct stack_part part;
};

DEFINE_PER_CPU(stack_scratch, struct stack_copy);

static __always_inline bool is_program_code(const struct stack_copy *copy, __u64 addr)
{
    return addr - copy->code_start < copy->code_end - copy->code_start;
}
