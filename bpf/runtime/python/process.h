/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds a process's interpreter. User space names it for each process that it has seen; for a newer
 * one, the program's shape leads to it. The process's memory confirms either at every sample, so
 * nothing needs to be told of a fork, an exec or an exit.
 */
#pragma once

#include "runtime/python/walk.h"

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1024);
    __type(key, __u64);
    __type(value, struct python_file);
} python_files SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, __u32);
    __type(value, struct python_process);
} python_pids SEC(".maps");

/* Fails unless the type of code objects is where `process` has it. */
DEFINE_PYTHON_STEP(py_confirm_process)
{
    const struct python_process *process = &walk->process;
    walk->code_type = process->bias + process->interpreter.code_type_vaddr;
    if (!layout->minor || read_raw_through(capture, walk, walk->code_type, layout->type_basic_size))
        return 1;
    walk->code_type_name = raw_field(walk, __u64, layout->type_name);
    return raw_field(walk, __u64, layout->type_basic_size) != layout->code_size ||
           walk->code_type_name - process->bias >= process->interpreter.end_vaddr;
}

enum library_search {
    LIBRARY_NOT_SEEN,
    LIBRARY_UNREADABLE,
    LIBRARY_FOUND,
};

DEFINE_PYTHON_STEP(py_try_library)
{
    struct library_link *link = (void *)walk->words;
    if (!walk->cursor || read_user(capture, link, sizeof(*link), walk->cursor))
        return 1;
    walk->cursor = link->next;
    __u64 key = library_shape_key(link->dynamic_addr - link->bias);
    const struct python_file *file = bpf_map_lookup_elem(&python_files, &key);
    if (!file)
        return 0;
    walk->process.bias = link->bias;
    copy_struct(&walk->process.interpreter, &file->interpreter);
    walk->found = run_step(capture, py_confirm_process) ? LIBRARY_UNREADABLE : LIBRARY_FOUND;
    return walk->found == LIBRARY_FOUND;
}

/* An empty part, to have user space look at the process's libraries now and not in its own time. */
static __always_inline void ask_for_library(struct capture *capture, struct python_walk *walk)
{
    walk->part_record.part = (struct python_part){ .end = PYTHON_WALK_GOES_ON };
    fill_header(capture, &walk->part_record.header, RECORD_PYTHON_PART);
    ring_send(&walk->part_record, sizeof(struct record_header) + sizeof(struct python_part),
              WAKE_NOW);
}

static __always_inline bool find_by_program(struct capture *capture, struct python_walk *walk)
{
    struct mm_struct *mm = walk->mm;
    __u64 code_addr = BPF_CORE_READ(mm, start_code);
    __u64 key = shape_key_of_program(mm, code_addr);
    const struct python_file *program = bpf_map_lookup_elem(&python_files, &key);
    if (!program)
        return false;
    __u64 bias = code_addr - program->code_vaddr, flags = program->flags;
    if (flags & PYTHON_FILE_IS_INTERPRETER) {
        walk->process.bias = bias;
        copy_struct(&walk->process.interpreter, &program->interpreter);
        return !run_step(capture, py_confirm_process);
    }

    walk->cursor = first_library(capture, bias + program->debug_slot_vaddr);
    walk->found = LIBRARY_NOT_SEEN;
    repeat(capture, py_try_library, MAX_LIBRARIES);
    if (walk->found == LIBRARY_NOT_SEEN && (flags & PYTHON_FILE_NEEDS_LIBRARY))
        ask_for_library(capture, walk);
    return walk->found == LIBRARY_FOUND;
}

/* Fills in `walk->process`. For a process without Python this costs two look-ups that miss. */
DEFINE_PYTHON_STEP(py_find_interpreter)
{
    const struct python_process *known = bpf_map_lookup_elem(&python_pids, &walk->pid);
    if (known) {
        walk->process = *known;
        if (!run_step(capture, py_confirm_process))
            return 0;
    }
    if (!find_by_program(capture, walk))
        return 1;
    bpf_map_update_elem(&python_pids, &walk->pid, &walk->process, BPF_ANY);
    return 0;
}
