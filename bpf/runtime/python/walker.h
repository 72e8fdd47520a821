/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Walks a thread's Python frames, which live on the heap, and sends them as parts of its sample. */
#pragma once

#include "client_context.h"
#include "runtime/python/arguments.h"
#include "runtime/python/code.h"
#include "runtime/python/gil.h"
#include "runtime/python/process.h"
#include "runtime/python/task.h"
#include "runtime/python/thread.h"

enum {
    PYTHON_MAX_INTERPRETERS = 64,
    /* No further one is begun after so many rounds, or forged ones could hold up a CPU for long. */
    PYTHON_MAX_ROUNDS = LONG_LOOP_ROUNDS,
    PYTHON_REFERENCE_TAGS = 7,
    PYTHON_PROLOGUE_SIZE = 192,
};

static __always_inline void add_step(struct python_walk *walk, enum python_step_kind kind,
                                     __u64 value, __s32 instruction)
{
    __u32 index = walk->part_record.part.step_count++ % (2 * PYTHON_STEPS_PER_PART);
    walk->part_record.steps[index] = (struct python_step){ value, instruction, kind };
    walk->step_total++;
    walk->needs_anchor = kind == PYTHON_STEP_FRAME;
}

static __always_inline long send_steps(struct capture *capture, struct python_walk *walk)
{
    struct python_part *part = &walk->part_record.part;
    __u64 count = part->step_count % (2 * PYTHON_STEPS_PER_PART);
    long result =
        send_part(capture, &walk->part_record,
                  sizeof(struct record_header) + sizeof(*part) + count * sizeof(struct python_step),
                  RECORD_PYTHON_PART);
    part->step_count = 0;
    return result;
}

static __always_inline int end_walk(struct python_walk *walk, enum python_walk_end end)
{
    walk->part_record.part.end = end;
    return 1;
}

static __always_inline bool window_holds(const struct python_window *window, __u64 start_addr,
                                         __u64 end_addr)
{
    return start_addr >= window->start_addr && end_addr <= window->end_addr;
}

/*
 * Makes the last window hold `frame`. From 3.11 frames are packed in a stack; a second window keeps
 * a generator's frame or a shim, which lie elsewhere, from displacing it.
 */
DEFINE_PYTHON_STEP(py_fetch_frame)
{
    __u64 frame = walk->frame, end = frame + layout->frame_size;
    struct python_window *window = &walk->windows[++walk->last_window % 2];
    if (window_holds(window, frame, end))
        return 0;
    __u64 below = layout->minor >= 11 ? frame % PAGE_SIZE : 0;
    if (below >= PYTHON_WINDOW_SIZE)
        below = PYTHON_WINDOW_SIZE - sizeof(__u64);
    window->start_addr = frame - below;
    window->end_addr = end;
    return read_user(capture, window->bytes,
                     below % PYTHON_WINDOW_SIZE + layout->frame_size % PYTHON_MAX_STRUCT_SIZE,
                     window->start_addr) != 0;
}

/* A copy of `frame`, or NULL. */
static __always_inline const __u8 *read_frame(struct capture *capture, struct python_walk *walk,
                                              const struct python_layout *layout)
{
    __u64 frame = walk->frame;
    if (!window_holds(&walk->windows[walk->last_window % 2], frame, frame + layout->frame_size) &&
        run_step(capture, py_fetch_frame))
        return NULL;
    const struct python_window *window = &walk->windows[walk->last_window % 2];
    return &window->bytes[(frame - window->start_addr) % PYTHON_WINDOW_SIZE];
}

/* How far a frame has come in its bytecode, in bytes. */
static __always_inline __s32 instruction_of(const struct capture *capture,
                                            const struct python_layout *layout, const __u8 *frame,
                                            __u64 code)
{
    if (layout->minor < 11)
        return field_of(frame, __s32, layout->frame_instruction) * (layout->minor == 10 ? 2 : 1);
    __u64 start = code + layout->code_size;
    /* Without the GIL, each thread may run a copy of its own. */
    __u64 copy = layout->code_bytecodes ? field_of(frame, __u32, layout->frame_bytecode_index) : 0;
    if (copy)
        start = read_word(capture, read_word(capture, code + layout->code_bytecodes) +
                                       layout->bytecodes_items + copy * sizeof(__u64));
    return (__s32)(field_of(frame, __u64, layout->frame_instruction) - start);
}

/*
 * From 3.9, an exception that is thrown into an `await` or a `yield from` puts the delegating
 * frames on the stack without running them. That is how asyncio delivers every error and
 * cancellation.
 */
static __always_inline bool may_lack_loop(const struct python_layout *layout, const __u8 *frame)
{
    if (layout->minor == 9)
        return !field_of(frame, __u8, layout->frame_activity);
    if (layout->minor == 10)
        return field_of(frame, __s32, layout->frame_activity) >= 0;
    return layout->minor == 11 &&
           field_of(frame, __u8, layout->frame_owner) == layout->generator_owner;
}

/* 3.11 has a _PyCFrame on the C stack for each eval loop. The two chains must agree. */
static __always_inline bool leave_cframe(const struct capture *capture, struct python_walk *walk,
                                         const struct python_layout *layout)
{
    __u64 cframe = walk->cframe, previous = walk->previous_cframe;
    if (previous && enter_cframe(capture, walk, layout, previous) == walk->frame) {
        add_step(walk, PYTHON_STEP_ANCHOR, cframe, 0);
        return true;
    }
    /* A frame without a loop is still marked as the entry of its last one. */
    walk->cframe = cframe;
    walk->previous_cframe = previous;
    return walk->may_lack_loop;
}

/* Takes the register at `cursor` if it points to an older _PyCFrame. */
DEFINE_PYTHON_STEP(py_try_register)
{
    __u64 index = walk->cursor++;
    barrier_var(index);
    if (index >= REGISTER_COUNT || !(SCRATCH_REGISTERS >> index & 1))
        return 0;
    __u64 cframe = walk->registers[index];
    if (cframe <= walk->cframe || !may_be_pointer(cframe))
        return 0;
    __u64 frame = read_word(capture, cframe + layout->cframe_frame);
    __u64 code = may_be_pointer(frame) ? read_word(capture, frame + layout->frame_code) : 0;
    if (!may_be_pointer(code) ||
        !is_code_type(capture, walk, layout, read_word(capture, code + layout->object_type)))
        return 0;
    walk->frame = enter_cframe(capture, walk, layout, cframe);
    return 1;
}

/*
 * In 3.11 and 3.12, an eval loop publishes its _PyCFrame before it has filled it in. For those few
 * instructions, which are 1% of a program full of callbacks, only a register has the previous one.
 */
static __always_inline void skip_unfinished_cframe(struct capture *capture,
                                                   struct python_walk *walk,
                                                   const struct python_layout *layout)
{
    __u64 loop_addr = walk->process.bias + walk->process.interpreter.eval_loop_vaddr;
    if (!layout->cframe_previous || !walk->thread.state ||
        walk->registers[REGISTER_IP] - loop_addr >= PYTHON_PROLOGUE_SIZE)
        return;
    walk->cursor = 0;
    repeat(capture, py_try_register, REGISTER_COUNT);
}

DEFINE_PYTHON_STEP(py_walk_frame)
{
    __u64 addr = walk->frame;
    if (!addr)
        return 1;
    walk->rounds++;
    if (walk->part_record.part.step_count >= PYTHON_STEPS_PER_PART && send_steps(capture, walk))
        return end_walk(walk, PYTHON_WALK_RING_FULL);
    if (has_come_round(&walk->circle, addr))
        return end_walk(walk, PYTHON_WALK_CIRCULAR);
    const __u8 *frame = read_frame(capture, walk, layout);
    if (!frame)
        return end_walk(walk, PYTHON_WALK_BROKEN);
    /* The sentinel has a shim's owner, but belongs to no eval loop. */
    __u64 previous = field_of(frame, __u64, layout->frame_previous);
    walk->frame = previous == walk->base_frame ? 0 : previous;

    /* From 3.12 each eval loop starts with a shim that lies on the C stack. */
    __u8 owner = field_of(frame, __u8, layout->frame_owner);
    if (layout->entry_owner && owner >= layout->entry_owner) {
        if (owner == layout->entry_owner)
            add_step(walk, PYTHON_STEP_ANCHOR, addr, 0);
        return 0;
    }

    __u64 code = field_of(frame, __u64, layout->frame_code) & ~(__u64)PYTHON_REFERENCE_TAGS;
    walk->globals = field_of(frame, __u64, layout->frame_globals);
    walk->instruction = instruction_of(capture, layout, frame, code);
    walk->is_entry = field_of(frame, __u8, layout->frame_is_entry);
    walk->may_lack_loop = may_lack_loop(layout, frame);
    if (!learn_code(capture, walk, layout, code))
        return end_walk(walk, PYTHON_WALK_BROKEN);
    find_arguments(capture, walk, addr, code);
    add_step(walk, PYTHON_STEP_FRAME, walk->last_code, walk->instruction);
    if (layout->frame_activity && walk->may_lack_loop) {
        add_step(walk, PYTHON_STEP_NO_LOOP, 0, 0);
        /* 3.9 does not link such a frame to its caller. */
        if (layout->minor == 9 && !walk->frame)
            return end_walk(walk, PYTHON_WALK_BROKEN);
    }
    if (layout->frame_is_entry && walk->is_entry && !leave_cframe(capture, walk, layout))
        return end_walk(walk, PYTHON_WALK_BROKEN);
    return 0;
}

DEFINE_LONG_LOOP(py_walk_frame)

/* The package in clients/python keeps its spans and labels in one ContextVar. */
DEFINE_PYTHON_STEP(py_send_client_context)
{
    struct client_reading *reading = client_open(capture, walk->pid, walk->salt);
    if (!reading || !reading->directory.variable ||
        !find_variable(capture, walk, reading->directory.variable))
        return 1;
    client_send_context(capture, reading, walk->found + reading->directory.value_offset);
    return 0;
}

/*
 * A thread has a state in each interpreter that it has entered. The list has the newest first,
 * which is the order in which calls nest.
 */
DEFINE_PYTHON_STEP(py_walk_interpreter)
{
    struct python_part *part = &walk->part_record.part;
    walk->interpreter = walk->next_interpreter;
    if (!walk->interpreter)
        return 1;
    if (walk->rounds >= PYTHON_MAX_ROUNDS)
        return end_walk(walk, PYTHON_WALK_TOO_DEEP);
    walk->next_interpreter = read_word(capture, walk->interpreter + layout->interpreter_next);
    run_step(capture, py_check_gil);
    load_thread(walk);
    find_top_frame(capture, walk, layout);
    skip_unfinished_cframe(capture, walk, layout);
    /* A subinterpreter that the thread has left may keep its state, with its last context. */
    bool is_inside = walk->frame || !walk->next_interpreter;
    repeat_long(capture, py_walk_frame);
    if (part->end == PYTHON_WALK_GOES_ON && walk->frame)
        end_walk(walk, PYTHON_WALK_TOO_DEEP);
    if (part->end == PYTHON_WALK_GOES_ON && walk->needs_anchor && layout->minor >= 11)
        end_walk(walk, PYTHON_WALK_BROKEN);
    if (walk->thread.state && is_inside) {
        name_thread(capture, walk);
        run_step(capture, py_find_greenlet);
        send_task(capture, walk, layout);
        send_wanted_variables(capture, walk);
        run_step(capture, py_send_client_context);
    }
    store_thread(walk);
    return part->end != PYTHON_WALK_GOES_ON;
}

DEFINE_PYTHON_STEP(py_walk)
{
    struct python_part *part = &walk->part_record.part;
    *part = (struct python_part){ .minor = layout->minor, .end = PYTHON_WALK_GOES_ON };
    __builtin_memset(walk->recent_codes, 0, sizeof(walk->recent_codes));
    __builtin_memset(walk->recent_paths, 0, sizeof(walk->recent_paths));
    walk->windows[0].end_addr = walk->windows[1].end_addr = 0;
    walk->last_code = walk->needs_anchor = 0;
    walk->rounds = walk->labelled_names = walk->has_task = 0;
    walk->circle = (struct circle_check){ 0 };
    __u64 runtime = walk->process.bias + walk->process.interpreter.runtime_vaddr;
    walk->next_interpreter = read_word(capture, runtime + layout->runtime_interpreters);
    begin_arguments(walk);
    repeat(capture, py_walk_interpreter, PYTHON_MAX_INTERPRETERS);
    send_arguments(capture, walk);
    if (part->end == PYTHON_WALK_GOES_ON)
        part->end = PYTHON_WALK_WHOLE;
    return send_steps(capture, walk) != 0;
}

/* Returns false if the ring had no room for the last part, without which the rest says nothing. */
static __always_inline bool send_python_stack(struct capture *capture, struct task_struct *task,
                                              const struct sample_record *sample)
{
    const struct process_id *id = &sample->id;
    struct python_walk *walk = only_value(&python_scratch);
    if (!walk)
        return true;
    walk->mm = BPF_CORE_READ(task, mm);
    walk->pid = id->pid;
    walk->tid = id->tid;
    walk->process_start_ns = id->start_ns;
    walk->thread_id = pthread_of(task);
    walk->tls_vector_slot = tls_vector_slot(task);
    walk->salt = id->first_stack_top;
    if (run_step(capture, py_find_interpreter))
        return true;
    walk->futex_addr = awaited_futex(task);
    __builtin_memcpy(walk->registers, sample->user.registers, sizeof(walk->registers));
    return !run_step(capture, py_walk);
}
