/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Goes through the array of control frames of the fiber that a thread is running. Objects are freed
 * and moved, so nothing that was read is believed beyond its sample.
 */
#pragma once

#include "runtime/interpreter.h"
#include "runtime/ruby/classes.h"
#include "runtime/ruby/code.h"

enum {
    RUBY_MAX_BLOCK_DEPTH = 128,
};

static __always_inline long ruby_read_environment(struct capture *capture, struct ruby_walk *ruby,
                                                  __u64 addr)
{
    return read_user(capture, &ruby->environment, sizeof(ruby->environment),
                     addr - offsetof(struct ruby_environment, flags)) ||
           !(ruby->environment.flags & 1); /* they are stored as an integer */
}

DEFINE_RUBY_STEP(ruby_leave_block)
{
    const __u64 tag_bits = 3;
    if (ruby->environment.flags & RUBY_FRAME_IS_LOCAL)
        return 1;
    if (!ruby_read_environment(capture, ruby, ruby->environment.outer & ~tag_bits))
        return 0;
    /* One that has just moved to the heap leaves its new object in place of its flags. */
    __u64 moved = ruby->environment.flags;
    if ((ruby_read(capture, walk, ruby, moved) & RUBY_INNER_TYPE_MASK) == RUBY_INNER_ENVIRONMENT &&
        !ruby_read_environment(capture, ruby, walk_field(walk, __u64, RUBY_ENVIRONMENT_POINTER)))
        return 0;
    ruby->environment.flags = 0;
    return 1;
}

/* Fills in `entry` for `frame`, in the method that `method` leads to. Returns 0 if it could. */
DEFINE_RUBY_STEP(ruby_describe_frame)
{
    walk->entry = (struct walked_entry){ 0 };
    __u64 flags = ruby_read(capture, walk, ruby, ruby->method);
    /* Once a method has set $~ or $_, those have taken the slot. */
    if ((flags & RUBY_INNER_TYPE_MASK) == RUBY_INNER_SPECIALS)
        flags = ruby_read(capture, walk, ruby, walk_field(walk, __u64, RUBY_SPECIALS_METHOD));
    bool has_method = (flags & RUBY_INNER_TYPE_MASK) == RUBY_INNER_METHOD;
    __u64 outer_kind = ruby->environment.flags & RUBY_FRAME_KIND_MASK;
    if (!has_method && (outer_kind == RUBY_FRAME_METHOD || outer_kind == RUBY_FRAME_C_METHOD))
        return 1;
    ruby->owner = has_method ? walk_field(walk, __u64, RUBY_METHOD_OWNER) : 0;
    if ((ruby->frame_flags & RUBY_FRAME_KIND_MASK) == RUBY_FRAME_C_METHOD
            ? run_step(capture, ruby_read_c_method)
            : run_step(capture, ruby_read_code))
        return 1;
    walk->entry.name = ruby_string_key(capture, walk, ruby, ruby->label);
    return !walk->entry.name || (ruby->owner && ruby_add_scope(capture, walk, ruby));
}

/* A block belongs to the method in which it was written. Returns 0 if it could. */
static __always_inline int ruby_make_entry(struct capture *capture, struct walk *walk,
                                           struct ruby_walk *ruby)
{
    repeat(capture, ruby_leave_block, RUBY_MAX_BLOCK_DEPTH);
    if (!(ruby->environment.flags & RUBY_FRAME_IS_LOCAL))
        return 1;
    const struct ruby_frame *frame = &ruby->frame;
    ruby->method = ruby->environment.method;
    struct ruby_recent_entry *recent =
        &ruby->recent_entries[ruby_recent_index(frame->pc ^ ruby->method)];
    if (recent->sample_number == ruby->sample_number && recent->code == frame->code &&
        recent->pc == frame->pc && recent->method == ruby->method) {
        walk->entry = recent->entry;
        return 0;
    }
    if (run_step(capture, ruby_describe_frame))
        return 1;
    recent->sample_number = ruby->sample_number;
    recent->code = frame->code;
    recent->pc = frame->pc;
    recent->method = ruby->method;
    recent->entry = walk->entry;
    return 0;
}

DEFINE_RUBY_STEP(ruby_walk_frame)
{
    const struct ruby_layout *layout = ruby_layout_of(walk);
    struct ruby_context *context = &ruby->context;
    if (!walk_make_room(capture, walk))
        return 1;
    if (context->frame >= context->stack + context->stack_words * sizeof(__u64))
        return walk_end(walk, WALKED_WHOLE);
    if (read_user(capture, &ruby->frame, sizeof(ruby->frame), context->frame) ||
        ruby_read_environment(capture, ruby, ruby->frame.environment))
        return walk_break(walk);
    context->frame += layout->frame_size;
    ruby->frame_flags = ruby->environment.flags;
    __u64 kind = ruby->frame_flags & RUBY_FRAME_KIND_MASK;
    /* Backtraces lack these too. A top frame without a pc lies around the loading of C code. */
    if (kind == RUBY_FRAME_DUMMY || kind == RUBY_FRAME_C_BLOCK ||
        (kind == RUBY_FRAME_TOP && !ruby->frame.pc))
        return 0;
    if (ruby_make_entry(capture, walk, ruby))
        return walk_break(walk);
    if (ruby->is_in_rescue)
        walk->entry.line = ruby->rescue_line;
    ruby->rescue_line = walk->entry.line;
    ruby->is_in_rescue = kind == RUBY_FRAME_RESCUE && layout->hides_rescue;
    if (!ruby->is_in_rescue)
        *walk_next_entry(walk) = walk->entry;
    if (ruby->frame_flags & RUBY_FRAME_FINISHES)
        walk_add_mark(walk, WALKED_LOOP);
    return 0;
}

DEFINE_SQUARED_LOOP(ruby_walk_frame, WALK_LOOP_SIDE)

/*
 * A context's frame lies in its own stack, and its thread points back to it. The thread would pass
 * for one too, but that it has a pointer where the stack's size is.
 */
DEFINE_RUBY_STEP(ruby_try_context)
{
    const struct ruby_layout *layout = ruby_layout_of(walk);
    struct ruby_context *context = &ruby->context;
    if (ruby->tls_index >= layout->tls_words)
        return 1;
    __u64 addr = ruby->tls_words[ruby->tls_index++ % RUBY_MAX_TLS_WORDS];
    if (!may_be_pointer(addr) || read_user(capture, context, sizeof(*context), addr) ||
        context->stack_words >> 32 ||
        (context->frame - context->stack) / sizeof(__u64) >= context->stack_words ||
        !may_be_pointer(context->thread) ||
        read_word(capture, context->thread + layout->thread_context) != addr)
        return 0;
    walk->part_record.part.context_addr = addr;
    walk->part_record.part.stack_addr = context->tag;
    return 1;
}

/* From 3.3 no symbol leads to ruby_current_ec, so all of the file's thread-local data is tried. */
DEFINE_RUBY_STEP(ruby_find_context)
{
    const struct ruby_layout *layout = ruby_layout_of(walk);
    ruby->tls.model = layout->tls_model;
    ruby->tls.is_musl = layout->tls_is_musl;
    ruby->tls.addr =
        layout->tls_addr + (layout->tls_model == TLS_CONSTANT ? 0 : walk->process.bias);
    __u64 variable = tls_find(capture, &ruby->tls);
    __u64 size = layout->tls_words * sizeof(__u64);
    barrier_var(size);
    if (!variable || size > sizeof(ruby->tls_words) ||
        read_user(capture, ruby->tls_words, size, variable - layout->tls_block_offset))
        return 1;
    ruby->tls_index = 0;
    repeat(capture, ruby_try_context, RUBY_MAX_TLS_WORDS);
    return !walk->part_record.part.context_addr;
}

static __always_inline bool send_ruby_stack(struct capture *capture, struct task_struct *task,
                                            const struct sample_record *sample)
{
    struct walk *walk = walk_begin(capture, task, sample, RUNTIME_RUBY);
    struct ruby_walk *ruby = only_value(&ruby_scratch);
    if (!walk || !ruby)
        return true;
    ruby->tls.thread_pointer = thread_pointer(task);
    if (run_step(capture, ruby_find_context))
        return true;
    ruby->sample_number++;
    ruby->is_in_rescue = ruby->name_chunks = ruby->class_name_id = 0;
    if (ruby_layout_of(walk)->class_form != RUBY_CLASS_IN_FIELDS)
        run_step(capture, ruby_prepare_variables);
    repeat_squared(capture, ruby_walk_frame, WALK_LOOP_SIDE);
    return walk_finish(capture, walk);
}
