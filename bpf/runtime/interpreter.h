/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Begins a walk by finding the process's interpreter. User space names it for each process that it
 * has seen; for a newer one, the program's shape leads to it. The process's memory confirms either
 * at every sample, so nothing needs to be told of a fork, an exec or an exit.
 */
#pragma once

#include "runtime/walk.h"

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1024);
    __type(key, struct walked_key);
    __type(value, struct walked_file);
} walked_files SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, struct walked_key);
    __type(value, struct walked_process);
} walked_pids SEC(".maps");

static __always_inline bool is_confirmed(const struct capture *capture, const struct walk *walk)
{
    const struct walked_interpreter *interpreter = &walk->process.interpreter;
    return interpreter->proof &&
           read_word(capture, walk->process.bias + interpreter->proof_vaddr) == interpreter->proof;
}

static __always_inline const struct walked_file *find_file(const struct walk *walk, __u64 shape)
{
    struct walked_key key = { walk->runtime, shape };
    return bpf_map_lookup_elem(&walked_files, &key);
}

/* Sets `found` if the library at `cursor` is known, whether or not it can be read. */
DEFINE_WALK_STEP(try_library)
{
    const struct library_link *link = (void *)walk->raw;
    if (!walk->cursor || walk_read(capture, walk, walk->cursor, sizeof(*link)))
        return 1;
    walk->cursor = link->next;
    const struct walked_file *file =
        find_file(walk, library_shape_key(link->dynamic_addr - link->bias));
    if (!file)
        return 0;
    walk->process.bias = link->bias;
    copy_struct(&walk->process.interpreter, &file->interpreter);
    walk->found = true;
    return is_confirmed(capture, walk);
}

/* Returns 0 if `process` is a lead. */
DEFINE_WALK_STEP(find_by_shape)
{
    struct mm_struct *mm = walk->mm;
    __u64 code_addr = BPF_CORE_READ(mm, start_code);
    const struct walked_file *program = find_file(walk, shape_key_of_program(mm, code_addr));
    if (!program)
        return 1;
    walk->process.bias = code_addr - program->code_vaddr;
    copy_struct(&walk->process.interpreter, &program->interpreter);
    if (program->flags & WALKED_FILE_IS_INTERPRETER)
        return 0;
    walk->cursor = first_library(capture, walk->process.bias + program->debug_slot_vaddr);
    walk->found = false;
    repeat(capture, try_library, MAX_LIBRARIES);
    /* An empty part has user space look at the libraries now, and not in its own time. */
    if (!walk->found && program->flags & WALKED_FILE_NEEDS_LIBRARY) {
        fill_header(capture, &walk->part_record.header, RECORD_RUNTIME_PART + walk->runtime);
        ring_send(&walk->part_record, sizeof(struct record_header) + sizeof(struct walked_part),
                  WAKE_NOW);
    }
    return !walk->found;
}

/* For a process without the runtime this costs two look-ups that miss. */
DEFINE_WALK_STEP(find_interpreter)
{
    struct walked_key key = { walk->runtime, walk->pid };
    const struct walked_process *known = bpf_map_lookup_elem(&walked_pids, &key);
    if (known)
        walk->process = *known;
    if (!known || !is_confirmed(capture, walk)) {
        if (run_step(capture, find_by_shape) || !is_confirmed(capture, walk))
            return 1;
        bpf_map_update_elem(&walked_pids, &key, &walk->process, BPF_ANY);
    }
    walk->part_record.part.loop_addr = walk->process.bias + walk->process.interpreter.loop_vaddr;
    walk->window.size = 0;
    walk->circle = (struct circle_check){ 0 };
    __builtin_memset(walk->own, 0, sizeof(walk->own));
    __builtin_memset(walk->recent_texts, 0, sizeof(walk->recent_texts));
    return 0;
}

/* NULL if the process has no interpreter of that runtime that can be read. */
static __always_inline struct walk *walk_begin(struct capture *capture, struct task_struct *task,
                                               const struct sample_record *sample,
                                               enum runtime_id runtime)
{
    struct walk *walk = only_value(&walk_scratch);
    if (!walk)
        return NULL;
    walk->runtime = runtime;
    walk->pid = sample->id.pid;
    walk->mm = BPF_CORE_READ(task, mm);
    /* The stack's top stays the same over a fork, and keeps unrelated processes' keys apart. */
    walk->first_digest = mix_word(mix_word(sample->id.first_stack_top, runtime),
                                  capture->time_ns >> WALKED_EPOCH_SHIFT);
    walk->part_record.part = (struct walked_part){ .end = WALKED_GOES_ON };
    return run_step(capture, find_interpreter) ? NULL : walk;
}
