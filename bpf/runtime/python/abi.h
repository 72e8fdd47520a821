/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the Python walker and user space tell each other. */
#pragma once

#include "abi/labels.h"
#include "abi/records.h"

#define RECORD_PYTHON_PIECE (RECORD_RUNTIME_PIECE + RUNTIME_PYTHON) /* a struct python_piece */
#define RECORD_PYTHON_PART (RECORD_RUNTIME_PART + RUNTIME_PYTHON)   /* a struct python_part */

enum python_limit {
    PYTHON_MAX_STRUCT_SIZE = 256, /* of what is read in one go: a frame, a code object */
    PYTHON_PIECE_SIZE = 8192,
    PYTHON_MAX_LINE_PIECES = 64,
    PYTHON_MAX_LINES_SIZE = PYTHON_MAX_LINE_PIECES * PYTHON_PIECE_SIZE,
    PYTHON_STEPS_PER_PART = 128,
    /* Keys hold bits of the clock from here up, so both sides forget a text without a message. */
    PYTHON_EPOCH_SHIFT = 35,
};

/*
 * Where one build of CPython keeps things: offsets in bytes, unless a comment says otherwise.
 * A field that a version lacks is 0. src/runtime/python/generate/probe.c says what each one means.
 */
struct python_layout {
    __u16 minor;
    __u16 is_free_threaded;

    __u16 object_type;
    __u16 object_managed_dict; /* counted backwards from the object */
    __u16 type_name, type_basic_size, type_flags, type_dict_offset, type_shared_keys;
    __u16 type_members;
    __u16 module_dict;
    __u16 bytes_size, bytes_data;
    __u16 string_length, string_state, string_ascii_data, string_compact_data;
    __u16 string_kind_shift; /* in bits; the flags "compact" and "ascii" follow the kind */
    __u16 dict_keys, dict_values, values_items;
    __u16 keys_size, keys_kind, keys_count, keys_indices;

    __u16 runtime_interpreters;
    __u16 interpreter_next, interpreter_threads, interpreter_modules;
    __u16 thread_previous, thread_next, thread_interpreter, thread_id, thread_frame;
    __u16 thread_base_frame; /* from 3.15: the sentinel that ends the thread's frames */
    __u16 cframe_frame, cframe_previous;
    __u16 frame_size, frame_previous, frame_code, frame_globals, frame_instruction;
    __u16 frame_owner, frame_is_entry, frame_activity, frame_bytecode_index;
    __u16 entry_owner;     /* the value of frame_owner in the shim that an eval loop starts with */
    __u16 generator_owner; /* and its value in a generator's or a coroutine's frame */
    __u16 code_size, code_name, code_path, code_first_line, code_lines, code_bytecodes;
    __u16 code_version, bytecodes_items;
    __u16 gil_start, gil_holder, gil_locked; /* in the interpreter; before 3.12, in _PyRuntime */
    __u16 gil_size;

    __u16 object_size, int_digits;
    __u16 code_local_names, code_cell_names;
    __u16 thread_context, context_size, context_variables, variable_name, variable_hash;
    __u16 trie_root, trie_count, node_pairs;
    __u16 thread_dict, thread_size;
    __u16 thread_loop, thread_task, thread_tasks; /* counted from thread_size */

    /* Only user space reads these, to follow what suspended tasks await. */
    __u16 type_base, tuple_items, list_items, set_mask, set_table, weakref_object;
    __u16 function_code, function_closure;
    __u16 generator_frame, generator_state;
    __u16 frame_state, frame_locals, frame_stack, frame_stack_top;
    __u16 created_state, running_state; /* values, between which lie those of a suspended frame */
    __u16 code_instructions, yield_from_opcode;
};

/* A file that holds an interpreter. A layout with `minor` 0 marks one that cannot be read. */
struct python_interpreter {
    __u64 runtime_vaddr;
    __u64 code_type_vaddr;
    __u64 eval_loop_vaddr;
    __u64 end_vaddr;
    struct python_layout layout;
};

enum python_file_flag {
    PYTHON_FILE_IS_INTERPRETER = 1,
    PYTHON_FILE_NEEDS_LIBRARY = 2, /* a program that is linked against libpython */
};

/*
 * What lets BPF find the interpreter of a process that user space has not seen yet. Files are
 * keyed by their shape, which both sides can tell alike on any file system. A match is only a
 * lead: the process's memory has to confirm it.
 */
struct python_file {
    __u64 flags;
    __u64 code_vaddr;       /* of a program: what the kernel relocates to mm->start_code */
    __u64 debug_slot_vaddr; /* of a program: where ld.so leaves the address of its r_debug */
    struct python_interpreter interpreter;
};

struct python_process {
    __u64 bias;
    struct python_interpreter interpreter;
};

enum {
    PYTHON_MAX_WANTED_VARIABLES = 16,
    PYTHON_VARIABLE_NAME_WORDS = 16,
};

/* The ContextVars whose values become labels. */
struct python_wanted_variables {
    __u64 count;
    struct python_wanted_variable {
        __u64 name[PYTHON_VARIABLE_NAME_WORDS]; /* as a str holds it, then zeros */
        __u16 size, char_size;
        __u32 key_size;
        char key[LABEL_MAX_KEY_SIZE]; /* the same in UTF-8 */
    } items[PYTHON_MAX_WANTED_VARIABLES];
};

enum {
    PYTHON_MAX_ARGUMENTS = 8,
    PYTHON_ARGUMENT_NAME_SIZE = 64,
    PYTHON_MAX_PARAMETERS = 32,         /* that are searched in one function */
    PYTHON_MAX_SAMPLED_ARGUMENTS = 64,  /* in one stack */
    PYTHON_MAX_ARGUMENT_VALUES = 10000, /* of one argument, in one profile */
};

/* What --argument asks for. The names are ASCII. */
struct python_wanted_arguments {
    __u64 count;
    struct python_wanted_argument {
        /* The function is named twice: bare, as code is before 3.11, and as it was given. */
        struct python_wanted_name {
            __u64 words[PYTHON_ARGUMENT_NAME_SIZE / 8], size;
        } function[2], parameter;
    } items[PYTHON_MAX_ARGUMENTS];
};

/* A value is sent as a label whose key has no size, and holds this. */
struct python_argument_key {
    __u32 step; /* the place of its frame among the sample's steps */
    __u32 index;
};

/* A code object is sent in this order, and is usable from its path on. */
enum python_piece_kind {
    PYTHON_PIECE_NAME,
    PYTHON_PIECE_PACKAGE,
    PYTHON_PIECE_PATH,
    PYTHON_PIECE_LINES,
    PYTHON_PIECE_THREAD_NAME,
};

/* A string, or a stretch of a line table. Its bytes follow, to the end of the record. */
struct python_piece {
    __u64 key;
    __u32 lines_size; /* of the code's whole line table */
    __u32 offset;     /* within it */
    __s32 first_line;
    __u8 kind;
    __u8 char_size;
    __u8 minor;
    __u8 unused;
};

enum python_step_kind {
    PYTHON_STEP_FRAME,
    PYTHON_STEP_ANCHOR,  /* the frames since the last anchor run in the C frame at this address */
    PYTHON_STEP_NO_LOOP, /* before 3.11: the last frame seems to have no eval loop of its own */
};

struct python_step {
    __u64 value;       /* the key of a frame's code, or an anchor's address on the C stack */
    __s32 instruction; /* in bytes from the start of the bytecode; negative before the first */
    __u32 kind;
};

enum python_walk_end {
    PYTHON_WALK_GOES_ON,
    PYTHON_WALK_WHOLE,
    PYTHON_WALK_BROKEN,
    PYTHON_WALK_CIRCULAR, /* so none of it can be believed */
    PYTHON_WALK_TOO_DEEP,
    PYTHON_WALK_RING_FULL,
};

enum python_gil_role {
    PYTHON_GIL_NEITHER,
    PYTHON_GIL_HELD,
    PYTHON_GIL_AWAITED,
};

/* A part of a sample. Its steps follow, leaf first. Only the last part's other fields count. */
struct python_part {
    __u64 thread_name;            /* the key of a piece, or 0 */
    __u64 greenlet;               /* the address of the running one, or 0 */
    __u64 loop, loop_interpreter; /* the event loop that the thread runs, or 0 */
    __u32 step_count;
    __u8 minor;
    __u8 gil_role;
    __u16 end;
};
