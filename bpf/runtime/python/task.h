/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Finds the event loop that a thread runs and its current task, as asyncio's own functions do. */
#pragma once

#include "runtime/python/context.h"
#include "runtime/python/thread.h"

enum {
    PYTHON_TASK_WORDS = 28, /* its name lies within these */
    PYTHON_THREAD_DICT_ENTRIES = 64,
};

/* The key in the thread's dictionary is __asyncio_running_event_loop__. */
static __always_inline void want_running_loop(struct python_walk *walk)
{
    walk->wanted[0] = literal_word("__asyncio_runni", 0);
    walk->wanted[1] = literal_word("__asyncio_runni", 8);
    walk->wanted_size = sizeof("__asyncio_runni") - 1;
    walk->cursor = walk->found = 0;
}

/* Sets `found` to the thread's running loop, or to 0. */
DEFINE_PYTHON_STEP(py_find_loop)
{
    __u64 state = walk->thread.state, loop;
    walk->found = 0;
    if (layout->thread_size) {
        loop = read_word(capture, state + layout->thread_size + layout->thread_loop);
    } else {
        if (open_dict(capture, walk, layout, read_word(capture, state + layout->thread_dict)))
            return 1;
        want_running_loop(walk);
        repeat(capture, py_try_key, PYTHON_THREAD_DICT_ENTRIES);
        loop = walk->found;
        /* Before 3.12 it is wrapped, to notice a fork. */
        if (loop && layout->minor < 12)
            loop = read_word(capture, loop + layout->object_size);
    }
    /* A loop that has stopped leaves None, which has nothing after its header. */
    __u64 type = may_be_pointer(loop) ? read_word(capture, loop + layout->object_type) : 0;
    bool is_loop = may_be_pointer(type) &&
                   (read_word(capture, type + layout->type_dict_offset) ||
                    read_word(capture, type + layout->type_basic_size) > layout->object_size);
    walk->found = is_loop ? loop : 0;
    return !is_loop;
}

/* Before 3.14, a dictionary has the current task of each loop. */
DEFINE_PYTHON_STEP(py_find_current_tasks)
{
    struct python_thread *thread = &walk->thread;
    if (capture->time_ns < thread->next_tasks_search_ns)
        return 1;
    thread->next_tasks_search_ns = capture->time_ns + PYTHON_SEARCH_EVERY_NS;
    walk->thread_has_changed = true;
    if (open_dict(capture, walk, layout,
                  read_word(capture, walk->interpreter + layout->interpreter_modules)))
        return 1;
    __u64 module = find_key(capture, walk, "asyncio.tasks");
    if (!module ||
        open_dict(capture, walk, layout, read_word(capture, module + layout->module_dict)))
        return 1;
    thread->current_tasks = find_key(capture, walk, "_current_tasks");
    return !thread->current_tasks;
}

/* Sets `found` to the task of the loop in the part, or to 0. */
DEFINE_PYTHON_STEP(py_find_task)
{
    if (layout->thread_task) {
        walk->found =
            read_word(capture, walk->thread.state + layout->thread_size + layout->thread_task);
        return !may_be_pointer(walk->found);
    }
    if ((!walk->thread.current_tasks && run_step(capture, py_find_current_tasks)) ||
        open_dict(capture, walk, layout, walk->thread.current_tasks))
        return 1;
    /* An object's hash is its address, rotated. */
    __u64 loop = walk->part_record.part.loop;
    return !find_number(capture, walk, loop >> 4 | loop << 60);
}

/*
 * No header has the layout of _asyncio's Task. Its name is the first str or int that a Context
 * follows. Tries the word at `cursor` of the task at `object`, where `left` is Context's type.
 */
DEFINE_PYTHON_STEP(py_try_task_name)
{
    __u64 *pair = walk->words, offset = walk->cursor;
    walk->cursor += sizeof(__u64);
    if (read_user(capture, pair, 2 * sizeof(__u64), walk->object + offset))
        return 1;
    if (!may_be_pointer(pair[1]) ||
        read_word(capture, pair[1] + layout->object_type) != walk->left ||
        !(type_flags_of(capture, layout, pair[0]) & (PYTHON_TYPE_IS_STRING | PYTHON_TYPE_IS_INT)))
        return 0;
    walk->found = offset;
    return 1;
}

/* Sets `found` to the name of the task at `object`, or to 0. */
DEFINE_PYTHON_STEP(py_find_task_name)
{
    struct python_thread *thread = &walk->thread;
    __u64 task = walk->object, type = read_word(capture, task + layout->object_type);
    walk->found = 0;
    if (type != thread->task_type) {
        __u64 context = current_context(capture, walk, layout);
        __u64 words = read_word(capture, type + layout->type_basic_size) / sizeof(__u64);
        if (!context)
            return 1;
        walk->left = read_word(capture, context + layout->object_type);
        walk->cursor = layout->object_size;
        /* One that is written in Python has attributes instead. */
        if (words * 2 <= PYTHON_TASK_WORDS)
            return open_attributes(capture, walk, layout, task) ||
                   !find_key(capture, walk, "_name");
        repeat(capture, py_try_task_name, PYTHON_TASK_WORDS);
        if (!walk->found)
            return 1;
        thread->task_type = type;
        thread->task_name_offset = walk->found;
        walk->thread_has_changed = true;
    }
    walk->found = read_word(capture, task + thread->task_name_offset);
    return !walk->found;
}

/* Wall mode follows the loop's tasks only from the moment that it hears of it. */
static __always_inline void announce_first_loop(struct python_walk *walk)
{
    struct sample_record *sample = only_value(&sample_scratch);
    if (walk->thread.has_run_loop || !sample)
        return;
    walk->thread.has_run_loop = walk->thread_has_changed = true;
    sample->flags |= SAMPLE_WAKES;
}

/* Notes the thread's loop in the part, and sends the label `task`. */
static __always_inline void send_task(struct capture *capture, struct python_walk *walk,
                                      const struct python_layout *layout)
{
    struct label_part *label = only_value(&label_scratch);
    if (!label || walk->has_task || run_step(capture, py_find_loop))
        return;
    walk->part_record.part.loop = walk->found;
    walk->part_record.part.loop_interpreter = walk->interpreter;
    announce_first_loop(walk);
    if (run_step(capture, py_find_task))
        return;
    walk->object = walk->found;
    if (run_step(capture, py_find_task_name))
        return;
    walk->has_task = true;
    label_set_key(label, "task");
    walk->object = walk->found;
    /* From 3.12, a task that was given no name keeps its number until it is asked for one. */
    if (!(type_flags_of(capture, layout, walk->object) & PYTHON_TYPE_IS_INT))
        run_step(capture, py_send_value);
    else if (!run_step(capture, py_read_int))
        label_send(capture, label, LABEL_AS_NUMBER,
                   sizeof(struct label_number) +
                       label_copy_literal(label->value + sizeof(struct label_number), "Task-"));
}
