/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Goes down the contexts of each of an interpreter's stacks, and ends with the main one. A context
 * holds the statement that entered it, which is where its caller is.
 */
#pragma once

#include "runtime/interpreter.h"
#include "runtime/perl/names.h"

static __always_inline void perl_end_loop(struct walk *walk)
{
    struct perl_walk *perl = perl_walk_of(walk);
    if (perl->ends_loop)
        walk_add_mark(walk, WALKED_LOOP);
    perl->ends_loop = false;
}

/* These two fill in `entry` from the context in `raw`. They return 0 on success. */
DEFINE_WALK_STEP(perl_describe_sub)
{
    struct perl_walk *perl = perl_walk_of(walk);
    const struct perl_layout *layout = perl_layout_of(walk);
    __u64 code = walk_field(walk, __u64, layout->context_code);
    /* Before its first statement and after its last, the current one is its caller's. */
    bool is_between = perl->statement == walk_field(walk, __u64, layout->context_statement) &&
                      !walk_field(walk, __u32, layout->context_depth);
    if (code != perl->code) {
        perl->code = code;
        if (run_step(capture, perl_name_code))
            return 1;
    }
    walk->entry =
        (struct walked_entry){ perl->code_name, perl->package_name, .kind = WALKED_FUNCTION };
    if (!is_between)
        return run_step(capture, perl_place_entry);
    walk->entry.path = perl->code_path ? text_key(capture, walk, perl->code_path) : 0;
    return perl->code_path && !walk->entry.path;
}

/* The frame of a `require` has as its scope the name that was required. */
DEFINE_WALK_STEP(perl_describe_eval)
{
    __u64 name = walk_field(walk, __u64, perl_layout_of(walk)->context_required_name);
    walk->entry = (struct walked_entry){ .kind = name ? WALKED_TOP_LEVEL : WALKED_BLOCK };
    if (name) {
        __u64 text = read_word(capture, name + PERL_VALUE_DATA);
        walk->entry.scope = text ? text_key(capture, walk, text) : 0;
        if (!walk->entry.scope)
            return 1;
    }
    return run_step(capture, perl_place_entry);
}

/* A sub or an eval that C has called has no op to return to. */
static __always_inline int perl_walk_context(struct capture *capture, struct walk *walk)
{
    struct perl_walk *perl = perl_walk_of(walk);
    const struct perl_layout *layout = perl_layout_of(walk);
    __u64 context = perl->contexts + --perl->context_count * layout->context_size;
    if (walk_read_below(capture, walk, context, layout->context_size, PERL_MAX_CONTEXT_SIZE))
        return walk_break(walk);
    __u8 flags = walk_field(walk, __u8, 0), type = flags & PERL_CONTEXT_TYPE_MASK;
    bool is_from_c = !walk_field(walk, __u64, layout->context_return_op);
    __u64 statement = walk_field(walk, __u64, layout->context_statement);
    if (type < PERL_CONTEXT_SUB || type > PERL_CONTEXT_EVAL || flags & PERL_CONTEXT_IS_UNSEEN) {
        if (type == PERL_CONTEXT_SORT_BLOCK || type == PERL_CONTEXT_DEFER ||
            type == PERL_CONTEXT_SUB)
            perl->ends_loop = true;
        return 0;
    }
    /* C puts such a block around a call whose errors it wants, so it goes with that call's loop. */
    bool guards_call = type == PERL_CONTEXT_EVAL && is_from_c && flags & PERL_CONTEXT_IS_EVAL_BLOCK;
    if (!guards_call) {
        perl_end_loop(walk);
        perl->ends_loop = is_from_c;
    }
    /* The context of a sub that is returning lets go of it first. */
    if (type == PERL_CONTEXT_EVAL || walk_field(walk, __u64, layout->context_code)) {
        if (type == PERL_CONTEXT_EVAL ? run_step(capture, perl_describe_eval)
                                      : run_step(capture, perl_describe_sub))
            return walk_break(walk);
        *walk_next_entry(walk) = walk->entry;
    }
    perl->statement = statement;
    return 0;
}

/* User space drops this frame where the main program is not running. */
DEFINE_WALK_STEP(perl_add_main_program)
{
    walk->entry = (struct walked_entry){ .kind = WALKED_TOP_LEVEL };
    if (perl_walk_of(walk)->stack_type != PERL_MAIN_STACK || run_step(capture, perl_place_entry))
        return walk_break(walk);
    *walk_next_entry(walk) = walk->entry;
    walk_add_mark(walk, WALKED_LOOP);
    return walk_end(walk, WALKED_WHOLE);
}

DEFINE_WALK_STEP(perl_enter_outer_interpreter)
{
    struct perl_walk *perl = perl_walk_of(walk);
    const struct perl_layout *layout = perl_layout_of(walk);
    perl->statement = read_word(capture, perl->outer_interpreter + layout->interpreter_statement);
    perl->next_stack = read_word(capture, perl->outer_interpreter + layout->interpreter_stack);
    perl->outer_interpreter = 0;
    return 0;
}

DEFINE_WALK_STEP(perl_walk_on)
{
    struct perl_walk *perl = perl_walk_of(walk);
    if (!walk_make_room(capture, walk))
        return 1;
    if (perl->context_count)
        return perl_walk_context(capture, walk);
    perl_end_loop(walk);
    if (!perl->next_stack && perl->outer_interpreter)
        return run_step(capture, perl_enter_outer_interpreter);
    if (!perl->next_stack)
        return run_step(capture, perl_add_main_program);
    if (has_come_round(&walk->circle, perl->next_stack))
        return walk_end(walk, WALKED_CIRCULAR);
    if (walk_read(capture, walk, perl->next_stack, PERL_STACK_TYPE + sizeof(__u32)))
        return walk_break(walk);
    perl->next_stack = walk_field(walk, __u64, PERL_STACK_PREVIOUS);
    perl->stack_type = walk_field(walk, __u32, PERL_STACK_TYPE);
    perl->contexts = walk_field(walk, __u64, PERL_STACK_CONTEXTS);
    perl->context_count = (__u32)(walk_field(walk, __u32, PERL_STACK_TOP) + 1);
    return 0;
}

DEFINE_SQUARED_LOOP(perl_walk_on, WALK_LOOP_SIDE)

/* What pthread_getspecific would return for one of the first 32 keys, or 0. */
static __always_inline __u64 glibc_thread_value(const struct capture *capture, __u64 pthread,
                                                __u32 key)
{
    const __u64 slot_count = 32, max_uses = 1024;
    struct {
        __u64 use_count, value; /* the count is odd while the key exists */
    } slot = { 0 };
    if (key < slot_count)
        read_user(capture, &slot, sizeof(slot), pthread + PTHREAD_FIRST_KEYS + key * sizeof(slot));
    return slot.use_count % 2 && slot.use_count < max_uses ? slot.value : 0;
}

/* Whether the interpreter at `cursor` runs any code. Even its main program has a context. */
DEFINE_WALK_STEP(perl_is_running)
{
    __u64 stack = read_word(capture, walk->cursor + perl_layout_of(walk)->interpreter_stack);
    return may_be_pointer(stack) &&
           !walk_read(capture, walk, stack, PERL_STACK_TOP + sizeof(__u32)) &&
           (walk_field(walk, __u64, PERL_STACK_PREVIOUS) ||
            walk_field(walk, __s32, PERL_STACK_TOP) >= 0);
}

/*
 * Each thread keeps its interpreter under a key of the C library's. The first has a global too.
 * While the first thread builds or destroys another's interpreter, its key holds that one.
 */
static __always_inline __u64 perl_find_interpreter(struct capture *capture, struct walk *walk,
                                                   struct task_struct *task,
                                                   const struct sample_record *sample)
{
    const struct perl_layout *layout = perl_layout_of(walk);
    __u64 first = read_word(capture, walk->process.bias + layout->interpreter_vaddr);
    __u32 key = read_word(capture, walk->process.bias + layout->thread_key_vaddr);
    __u64 pthread = pthread_of(task), sp = sample->user.registers[REGISTER_SP];
    __u64 own = first ? glibc_thread_value(capture, pthread, key) : 0;
    if (!may_be_pointer(own))
        return task->pid == task->tgid ? first : 0;
    /* A later thread's fork has a copy of the first interpreter, but is not on the first stack. */
    bool is_first_thread =
        task->pid == task->tgid && sample->id.first_stack_top - sp < pthread - sp;
    walk->cursor = first;
    if (own != first && is_first_thread && run_step(capture, perl_is_running))
        perl_walk_of(walk)->outer_interpreter = first;
    return own;
}

static __always_inline bool send_perl_stack(struct capture *capture, struct task_struct *task,
                                            const struct sample_record *sample)
{
    struct walk *walk = walk_begin(capture, task, sample, RUNTIME_PERL);
    if (!walk)
        return true;
    struct perl_walk *perl = perl_walk_of(walk);
    const struct perl_layout *layout = perl_layout_of(walk);
    __u64 statement_addr = walk->process.bias + layout->statement_vaddr;
    __u64 stack_addr = walk->process.bias + layout->stack_vaddr;
    if (layout->interpreter_vaddr) {
        __u64 interpreter = perl_find_interpreter(capture, walk, task, sample);
        if (!interpreter)
            return true;
        statement_addr = interpreter + layout->interpreter_statement;
        stack_addr = interpreter + layout->interpreter_stack;
    } else if (task->pid != task->tgid) {
        return true;
    }
    perl->statement = read_word(capture, statement_addr);
    perl->next_stack = read_word(capture, stack_addr);
    repeat_squared(capture, perl_walk_on, WALK_LOOP_SIDE);
    return walk_finish(capture, walk);
}
