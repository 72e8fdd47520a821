/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What a walker and user space tell each other, in a form that suits any interpreter. A piece is a
 * text's key and then the text. A part is a struct walked_part and then its entries, leaf first.
 */
#pragma once

#include "abi/records.h"

enum walked_limit {
    WALKED_MAX_TEXT_SIZE = 1024, /* a longer text is cut */
    WALKED_LAYOUT_WORDS = 12,
    /* Keys hold bits of the clock from here up, so both sides forget a text without a message. */
    WALKED_EPOCH_SHIFT = 35,
};

/* With these bits, a key is the vaddr of a text among the constants of the interpreter's file. */
#define WALKED_KEY_IN_FILE 0xffffffff00000000ULL

struct walked_interpreter {
    __u64 proof_vaddr, proof; /* a word by which a process's memory confirms the file */
    __u64 loop_vaddr;
    __u32 constants_vaddr, constants_size;
    __u64 layout[WALKED_LAYOUT_WORDS]; /* a structure of the runtime's own */
};

enum walked_file_flag {
    WALKED_FILE_IS_INTERPRETER = 1,
    WALKED_FILE_NEEDS_LIBRARY = 2, /* a program that is linked against one */
};

/* By its shape, or for a process by its PID. */
struct walked_key {
    __u64 runtime, value;
};

/* Leads BPF to the interpreter of a process that user space has not seen yet. */
struct walked_file {
    __u64 flags;
    __u64 code_vaddr;       /* of a program: what the kernel relocates to mm->start_code */
    __u64 debug_slot_vaddr; /* of a program: where ld.so leaves the address of its r_debug */
    struct walked_interpreter interpreter;
};

struct walked_process {
    __u64 bias;
    struct walked_interpreter interpreter;
};

enum walked_kind {
    WALKED_LOOP,          /* the frames since the last such entry run in one native eval loop */
    WALKED_OTHER_STACK,   /* the loops of the rest lie on another native stack */
    WALKED_FUNCTION,      /* this and all below are frames */
    WALKED_TOP_LEVEL,     /* a file's code outside of any function */
    WALKED_BLOCK,         /* a part of a function that the runtime counts as a frame */
    WALKED_NATIVE_METHOD, /* it has native frames of its own, and no line */
};

enum walked_flag {
    WALKED_IS_REVERSED = 1, /* neighbours that have this were found from the root's side */
    WALKED_IS_OF_CLASS = 2, /* a method of the scope itself, and not of its instances */
};

struct walked_entry {
    __u64 name, scope, path; /* keys of texts, or 0 */
    union {
        struct {
            __u32 line, first_line; /* 0 if unknown */
        };
        __u64 function_addr; /* of a WALKED_NATIVE_METHOD, or 0 */
    };
    __u32 kind;
    __u32 flags;
};

enum walked_end {
    WALKED_GOES_ON,
    WALKED_WHOLE,
    WALKED_BROKEN,
    WALKED_CIRCULAR, /* so none of it can be believed */
    WALKED_TOO_DEEP,
    WALKED_RING_FULL,
};

/* Only that of a sample's last part counts. */
struct walked_part {
    __u64 loop_addr;    /* in the process */
    __u64 context_addr; /* of the runtime's state for the thread, if its unwinding needs that */
    __u64 stack_addr;   /* a place on the native stack to which the entries belong, or 0 */
    __u32 entry_count;
    __u32 end;
};
