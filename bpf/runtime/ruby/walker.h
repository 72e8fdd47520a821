/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Goes through the array of control frames of the fiber that a thread is running. Objects are freed
 * and moved, so an address alone is believed only within its sample.
 */
#pragma once

#include "runtime/interpreter.h"
#include "runtime/ruby/classes.h"
#include "runtime/ruby/code.h"

enum {
    RUBY_MAX_BLOCK_DEPTH = 128,
};

/* Copies the environment at `cursor`, which lies on the stack or in the heap. Returns 0 if it
 * could. */
DEFINE_RUBY_STEP(ruby_copy_environment)
{
    struct ruby_environment *environment = &ruby->environment;
    __u64 addr = walk->cursor - offsetof(struct ruby_environment, flags);
    if ((addr - ruby->context.stack) / sizeof(__u64) < ruby->context.stack_words) {
        const struct ruby_environment *copy =
            window_at(capture, &walk->window, addr, sizeof(*copy), GOING_DOWN);
        *environment = copy ? *copy : (struct ruby_environment){ 0 };
    } else {
        read_user(capture, environment, sizeof(*environment), addr);
    }
    return !(environment->flags & 1); /* they are stored as an integer */
}

static __always_inline long ruby_read_environment(struct capture *capture, struct walk *walk,
                                                  __u64 addr)
{
    walk->cursor = addr;
    return run_step(capture, ruby_copy_environment);
}

DEFINE_RUBY_STEP(ruby_leave_block)
{
    const __u64 tag_bits = 3;
    if (ruby->environment.flags & RUBY_FRAME_IS_LOCAL)
        return 1;
    if ((ruby->environment.flags & RUBY_FRAME_KIND_MASK) == RUBY_FRAME_EVAL)
        ruby->is_in_eval = true;
    if (!ruby_read_environment(capture, walk, ruby->environment.outer & ~tag_bits))
        return 0;
    /* One that has just moved to the heap leaves its new object in place of its flags. */
    __u64 moved = ruby->environment.flags;
    if ((ruby_read(capture, walk, ruby, moved) & RUBY_INNER_TYPE_MASK) == RUBY_INNER_ENVIRONMENT &&
        !ruby_read_environment(capture, walk, walk_field(walk, __u64, RUBY_ENVIRONMENT_POINTER)))
        return 0;
    ruby->environment.flags = 0;
    return 1;
}

/* Fills in `method` from the environment. Returns 0 if it could. */
DEFINE_RUBY_STEP(ruby_read_method)
{
    struct ruby_method *method = &ruby->method;
    *method = (struct ruby_method){ ruby->environment.method };
    __u64 flags = ruby_read(capture, walk, ruby, method->slot);
    /* Once a method has set $~ or $_, those have taken the slot. */
    if ((flags & RUBY_INNER_TYPE_MASK) == RUBY_INNER_SPECIALS)
        flags = ruby_read(capture, walk, ruby, walk_field(walk, __u64, RUBY_SPECIALS_METHOD));
    if ((flags & RUBY_INNER_TYPE_MASK) != RUBY_INNER_METHOD)
        return 0;
    method->owner = walk_field(walk, __u64, RUBY_METHOD_OWNER);
    __u64 definition = walk_field(walk, __u64, RUBY_METHOD_DEFINITION);
    if (walk_read(capture, walk, definition, RUBY_DEFINITION_SERIAL + sizeof(__u64)))
        return 1;
    method->id = walk_field(walk, __u64, RUBY_DEFINITION_ID);
    if ((walk_field(walk, __u8, 0) & RUBY_DEFINITION_TYPE_MASK) == RUBY_DEFINITION_IN_C)
        method->function = walk_field(walk, __u64, RUBY_DEFINITION_FUNCTION);
    method->key = mix_word(mix_word(mix_word(ruby->process_key, definition), method->id),
                           walk_field(walk, __u64, RUBY_DEFINITION_SERIAL));
    return 0;
}

/*
 * Ruby gives each definition a number that it never uses again. The instructions of a method and of
 * its blocks live as long as that, and never move. So with a pc it names a line for good. Any other
 * code gets a key that holds for this sample.
 */
static __always_inline __u64 ruby_code_key(const struct ruby_walk *ruby, bool is_c)
{
    if (is_c)
        return ruby->method.key;
    __u64 key = ruby->method.key && !ruby->is_in_eval ? ruby->method.key : ruby->sample_number;
    return mix_word(mix_word(mix_word(0, key), ruby->frame.code), ruby->frame.pc);
}

/* Fills in `entry` but for its scope. Returns 0 if it could. */
DEFINE_RUBY_STEP(ruby_describe_code)
{
    bool is_c = (ruby->frame_flags & RUBY_FRAME_KIND_MASK) == RUBY_FRAME_C_METHOD;
    __u64 key = ruby_code_key(ruby, is_c);
    struct ruby_known_code *known = &ruby->known_code[(key >> 40) % RUBY_KNOWN_COUNT];
    walk->entry = known->entry;
    if (known->key == key)
        return 0;
    walk->entry = (struct walked_entry){ 0 };
    if (is_c ? run_step(capture, ruby_read_c_method) : run_step(capture, ruby_read_code))
        return 1;
    walk->entry.name = ruby_string_key(capture, walk, ruby, ruby->label);
    /* Without a line, the pc may be that of other code. */
    if (walk->entry.name && (is_c || walk->entry.line)) {
        known->key = key;
        known->entry = walk->entry;
    }
    return !walk->entry.name;
}

/* A block belongs to the method in which it was written. Returns 0 if it could. */
static __always_inline int ruby_make_entry(struct capture *capture, struct walk *walk,
                                           struct ruby_walk *ruby)
{
    ruby->is_in_eval = false;
    if (!(ruby->environment.flags & RUBY_FRAME_IS_LOCAL))
        repeat(capture, ruby_leave_block, RUBY_MAX_BLOCK_DEPTH);
    if (!(ruby->environment.flags & RUBY_FRAME_IS_LOCAL) ||
        (ruby->environment.method != ruby->method.slot && run_step(capture, ruby_read_method)))
        return 1;
    __u64 outer_kind = ruby->environment.flags & RUBY_FRAME_KIND_MASK;
    if (!ruby->method.key && (outer_kind == RUBY_FRAME_METHOD || outer_kind == RUBY_FRAME_C_METHOD))
        return 1;
    return run_step(capture, ruby_describe_code) ||
           (ruby->method.owner && ruby_add_scope(capture, walk, ruby));
}

DEFINE_RUBY_STEP(ruby_walk_frame)
{
    const struct ruby_layout *layout = ruby_layout_of(walk);
    struct ruby_context *context = &ruby->context;
    if (!walk_make_room(capture, walk))
        return 1;
    if (context->frame >= context->stack + context->stack_words * sizeof(__u64))
        return walk_end(walk, WALKED_WHOLE);
    const struct ruby_frame *frame =
        window_at(capture, &ruby->frames, context->frame, sizeof(*frame), GOING_UP);
    if (!frame || ruby_read_environment(capture, walk, frame->environment))
        return walk_break(walk);
    ruby->frame = *frame;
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
    ruby->process_key = mix_word(walk->first_digest, address_space_id(task->mm));
    ruby->method = (struct ruby_method){ 0 };
    ruby->frames.size = ruby->is_in_rescue = ruby->name_chunks = ruby->class_name_id = 0;
    if (ruby_layout_of(walk)->class_form != RUBY_CLASS_IN_FIELDS)
        run_step(capture, ruby_prepare_variables);
    repeat_squared(capture, ruby_walk_frame, WALK_LOOP_SIDE);
    return walk_finish(capture, walk);
}
