/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The state of one walk through an interpreter, and the means that all its stages use. A read of
 * user memory costs about the same for a word as for a KiB, so the walk makes few and large ones.
 */
#pragma once

#include "arch.h"
#include "capture.h"
#include "runtime/python/abi.h"
#include "runtime/reading.h"

enum {
    PYTHON_RAW_SIZE = 512,
    PYTHON_DIGEST_WORDS = 16,
    PYTHON_RECENT_COUNT = 16,
    PYTHON_WINDOW_SIZE = 1024,
    PYTHON_SENT_SLOTS = 4096,
};

/* The characters of a string or the bytes of a line table, where they lie in the target. */
struct python_text {
    __u64 addr, size, char_size;
    __u64 raw_offset; /* where `raw` has all of it already, or 0 */
};

/* Within one sample an address does name one object, so each is read once. */
struct python_recent {
    __u64 addr, digest;
};

/* A copy of the memory that ends with a frame. Its callers' frames mostly lie just below. */
struct python_window {
    __u64 start_addr, end_addr;
    __u8 bytes[PYTHON_WINDOW_SIZE + PYTHON_MAX_STRUCT_SIZE + sizeof(__u64)];
};

struct python_dict {
    __u64 indices, entries, values;
    __u64 slot_count, entry_count;
    __u64 index_size, entry_size;
};

/* What is costly to find out about a thread. All of it is checked again when it is used. */
struct python_thread {
    __u64 state; /* its PyThreadState */
    __u64 next_full_search_ns;
    __u64 active_threads;               /* threading._active */
    __u64 module_entries, module_count; /* of sys.modules, when that was last sought */
    __u64 name_slot, name, name_key;
    __u64 next_name_search_ns;
    __u64 greenlet_state, main_greenlet;
    __u64 root_code; /* when those were last sought */
    __u64 has_run_loop, current_tasks, next_tasks_search_ns;
    __u64 task_type, task_name_offset;
};

struct python_walk {
    struct python_process process;
    __u64 thread_id;  /* as pthread_self gives it */
    __u64 futex_addr; /* that it waits at, or 0 */
    __u32 pid, tid;
    struct mm_struct *mm;
    __u64 registers[REGISTER_COUNT];
    __u64 tls_vector_slot;
    __u64 salt; /* the same after a fork, and new after an exec */
    __u64 process_start_ns;
    __u64 code_type_name;
    __u64 code_type; /* where the last code object had its type */

    __u64 interpreter, next_interpreter;
    struct python_thread thread;
    __u64 thread_key, thread_has_changed;
    __u64 last_state, last_state_pid; /* of the thread that was walked before this one */
    __u64 frame, base_frame, globals;
    __s32 instruction;
    __u16 is_entry, may_lack_loop;
    __u64 cframe, previous_cframe;
    struct circle_check circle;
    __u64 needs_anchor;
    __u64 step_total, wants_arguments;
    __u64 rounds; /* of the long loops, in this sample */
    /* What an inner interpreter has labelled. The first has a bit for each wanted variable. */
    __u64 labelled_names, has_task;
    struct {
        __u64 name, path, lines;
    } code;
    __u64 last_code;
    struct python_recent recent_codes[PYTHON_RECENT_COUNT], recent_paths[PYTHON_RECENT_COUNT];
    __u64 last_window;

    /* The arguments and results of steps. */
    __u64 cursor, left, found, found_slot;
    __u64 digest;
    __u64 wanted[2], wanted_size;
    __u64 object;
    struct python_text text;
    struct python_dict dict;
    __u64 words[PYTHON_DIGEST_WORDS];
    __u8 raw[PYTHON_RAW_SIZE];
    struct python_window windows[2];

    struct {
        struct record_header header;
        struct python_piece piece;
        __u8 bytes[PYTHON_PIECE_SIZE];
    } piece_record;
    struct {
        struct record_header header;
        struct python_part part;
        struct python_step steps[2 * PYTHON_STEPS_PER_PART];
    } part_record;
};

DEFINE_PER_CPU(python_scratch, struct python_walk);

/* A Python step has the walk at hand, and the layout of its interpreter. */
#define DEFINE_PYTHON_STEP(name)                                                            \
    static __always_inline int name##_of(struct capture *capture, struct python_walk *walk, \
                                         const struct python_layout *layout);               \
    DEFINE_STEP(name)                                                                       \
    {                                                                                       \
        struct python_walk *walk = only_value(&python_scratch);                             \
        return walk ? name##_of(capture, walk, &walk->process.interpreter.layout) : 1;      \
    }                                                                                       \
    static __always_inline int name##_of(struct capture *capture, struct python_walk *walk, \
                                         const struct python_layout *layout)

enum {
    LONG_LOOP_SIDE = 80,
    LONG_LOOP_ROUNDS = LONG_LOOP_SIDE * LONG_LOOP_SIDE,
};

#define DEFINE_LONG_LOOP(step) DEFINE_SQUARED_LOOP(step, LONG_LOOP_SIDE)
#define repeat_long(capture, step) repeat_squared(capture, step, LONG_LOOP_SIDE)

/* Copies the start of a structure, from which raw_field then takes its members. */
static __always_inline long read_raw(const struct capture *capture, struct python_walk *walk,
                                     __u64 addr, __u64 size)
{
    return read_user(capture, walk->raw, size % PYTHON_RAW_SIZE, addr);
}

#define field_of(bytes, type, offset) (*(type *)member_at(bytes, (offset) % PYTHON_MAX_STRUCT_SIZE))
#define raw_field(walk, type, offset) field_of((walk)->raw, type, offset)

/* The same for a few members of a large structure: from the first to the word at `last`. */
static __always_inline long read_raw_through(const struct capture *capture,
                                             struct python_walk *walk, __u64 addr, __u64 last)
{
    return read_raw(capture, walk, addr, last + sizeof(__u64));
}
