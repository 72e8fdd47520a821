/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* How user space describes to BPF the calls at which a program has switched stacks. */
#pragma once

#include "abi/snapshot.h"

enum {
    MAX_SWITCHES = 16, /* in one program and its libraries */
    MAX_SWITCH_LOADS = 2,
    MAX_SWITCHING_PROGRAMS = 256,
    CODE_PAGE_SIZE = 4096,
};

/*
 * A call made on another stack than its function's frame. It is known by the code that it returns
 * to and by that code's place within its page, which are the same in every process.
 */
struct stack_switch {
    __u64 code, code_mask;
    /* The frame's stack is found from base_register, by loading the word at each offset in turn. */
    __s32 load_offsets[MAX_SWITCH_LOADS];
    __s32 cfa_offset; /* from there */
    __u16 page_offset;
    __u8 base_register;
    __u8 load_count;
    __u64 is_inlined; /* it recurs in many functions, so page_offset and cfa_offset vary */
};

struct program_switches {
    __u64 page_offsets[CODE_PAGE_SIZE / 64]; /* a bit for each that a switch returns to */
    __u32 count;
    __u16 has_inlined;
    __u16 has_library_stacks; /* which the main program's addresses do not give away as stacks */
    struct stack_switch switches[MAX_SWITCHES];
};
