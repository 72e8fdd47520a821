/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Follows the list of zend_execute_data from the running frame to the first. */
#pragma once

#include "runtime/interpreter.h"
#include "runtime/php/abi.h"
#include "runtime/texts.h"

enum {
    PHP_FRAME_READ_SIZE = PHP_FRAME_PREVIOUS + sizeof(__u64),
};

struct php_walk {
    __u64 frame;
    __u64 delegator;  /* the next generator that waits in `yield from`, or 0 */
    __u64 running_op; /* what the VM's register holds, until the first frame is done */
    __u64 function;   /* the last one, which `entry` and the rest describe */
    __u64 type, ops, op_count;
    __u64 class;
};

_Static_assert(sizeof(struct php_walk) <= WALK_OWN_WORDS * sizeof(__u64), "it fits");

#define php_walk_of(walk) ((struct php_walk *)(walk)->own)
#define php_layout_of(walk) ((const struct php_layout *)(walk)->process.interpreter.layout)

static __always_inline __u64 php_string_key(struct capture *capture, struct walk *walk,
                                            __u64 string)
{
    return may_be_pointer(string) ? text_key(capture, walk, string + PHP_STRING_TEXT) : 0;
}

/* Fills in `entry`, but for its line. Returns 0 if it could. */
DEFINE_WALK_STEP(php_read_function)
{
    struct php_walk *php = php_walk_of(walk);
    const struct php_layout *layout = php_layout_of(walk);
    struct walked_entry *entry = &walk->entry;
    /* A built-in function is shorter, and may end its page. */
    if (walk_read(capture, walk, php->function, layout->function_first_line + sizeof(__u32)) &&
        (walk_read(capture, walk, php->function, PHP_FUNCTION_CLASS + sizeof(__u64)) ||
         walk_field(walk, __u8, 0) != PHP_INTERNAL_FUNCTION))
        return 1;
    php->type = walk_field(walk, __u8, 0);
    php->op_count = entry->path = entry->first_line = 0;
    if (php->type == PHP_USER_FUNCTION || php->type == PHP_EVAL_CODE) {
        php->ops = walk_field(walk, __u64, layout->function_ops);
        php->op_count = walk_field(walk, __u32, layout->function_op_count);
        entry->first_line = walk_field(walk, __u32, layout->function_first_line);
        entry->path = php_string_key(capture, walk, walk_field(walk, __u64, layout->function_path));
    }
    return php->type != PHP_INTERNAL_FUNCTION && !entry->path;
}

/* Goes on from the copy that php_read_function has made. */
DEFINE_WALK_STEP(php_name_function)
{
    struct php_walk *php = php_walk_of(walk);
    struct walked_entry *entry = &walk->entry;
    __u64 name = walk_field(walk, __u64, PHP_FUNCTION_NAME);
    /* A file that a method includes has that method's class. */
    __u64 class = name ? walk_field(walk, __u64, PHP_FUNCTION_CLASS) : 0;
    if (class != php->class || !class)
        entry->scope =
            class ? php_string_key(capture, walk, read_word(capture, class + PHP_CLASS_NAME)) : 0;
    php->class = class;
    entry->kind = name ? WALKED_FUNCTION : WALKED_TOP_LEVEL;
    entry->name = php_string_key(capture, walk, name);
    return (name && !entry->name) || (class && !entry->scope);
}

static __always_inline bool php_has_op(const struct php_walk *php, __u64 op)
{
    return op - php->ops < php->op_count * PHP_OP_SIZE && (op - php->ops) % PHP_OP_SIZE == 0;
}

/* Adds the frame of which `raw` has a copy. Returns 0 if it could. */
DEFINE_WALK_STEP(php_add_frame)
{
    struct php_walk *php = php_walk_of(walk);
    __u64 function = walk_field(walk, __u64, PHP_FRAME_FUNCTION);
    __u64 op = walk_field(walk, __u64, PHP_FRAME_OP);
    if (function != php->function) {
        php->function = function;
        if (run_step(capture, php_read_function) || run_step(capture, php_name_function))
            return 1;
    }
    /* The VM saves its place in the frame only where something might ask for it. */
    if (php_has_op(php, php->running_op))
        op = php->running_op;
    php->running_op = 0;
    walk->entry.line = php_has_op(php, op) ? (__u32)read_word(capture, op + PHP_OP_LINE) : 0;
    if (walk->entry.name || walk->entry.path)
        *walk_next_entry(walk) = walk->entry;
    return 0;
}

static __always_inline long php_read_frame(struct capture *capture, struct walk *walk, __u64 frame)
{
    return !may_be_pointer(frame) ||
           walk_read_below(capture, walk, frame, PHP_FRAME_READ_SIZE, PHP_FRAME_READ_SIZE);
}

/*
 * One placeholder stands for all the generators that wait in `yield from`. It belongs to the
 * outermost, and each points to the one that it waits for. The last is running, and has its frame.
 */
DEFINE_WALK_STEP(php_add_delegator)
{
    struct php_walk *php = php_walk_of(walk);
    const struct php_layout *layout = php_layout_of(walk);
    __u64 generator = php->delegator;
    if (has_come_round(&walk->circle, generator))
        return walk_end(walk, WALKED_CIRCULAR);
    if (read_user(capture, &php->delegator, sizeof(__u64), generator + layout->generator_parent))
        return walk_break(walk);
    if (!php->delegator)
        return 0;
    walk->entry.flags = WALKED_IS_REVERSED;
    if (php_read_frame(capture, walk, read_word(capture, generator + layout->generator_frame)) ||
        run_step(capture, php_add_frame))
        return walk_break(walk);
    return 0;
}

DEFINE_WALK_STEP(php_walk_frame)
{
    struct php_walk *php = php_walk_of(walk);
    __u64 frame = php->frame;
    if (!walk_make_room(capture, walk))
        return 1;
    if (php->delegator)
        return run_step(capture, php_add_delegator);
    if (!frame)
        return walk_end(walk, WALKED_WHOLE);
    if (has_come_round(&walk->circle, frame))
        return walk_end(walk, WALKED_CIRCULAR);
    if (php_read_frame(capture, walk, frame))
        return walk_break(walk);
    php->frame = walk_field(walk, __u64, PHP_FRAME_PREVIOUS);
    __u32 call_info = walk_field(walk, __u32, PHP_FRAME_CALL_INFO);
    if (!walk_field(walk, __u64, PHP_FRAME_FUNCTION)) {
        __u64 object = walk_field(walk, __u64, PHP_FRAME_THIS);
        if ((__u8)call_info == PHP_OBJECT &&
            frame - object == php_layout_of(walk)->generator_placeholder)
            php->delegator = object;
        return 0;
    }
    walk->entry.flags = 0;
    if (run_step(capture, php_add_frame))
        return walk_break(walk);
    /* A fiber's first frame is that of a built-in function without a name. */
    bool begins_fiber = php->type == PHP_INTERNAL_FUNCTION && !walk->entry.name;
    if (begins_fiber)
        walk_add_mark(walk, WALKED_OTHER_STACK);
    else if (php->type != PHP_INTERNAL_FUNCTION && call_info & PHP_CALL_TOP)
        walk_add_mark(walk, WALKED_LOOP);
    /* These two are no roots. While they start or stop running, they lack their callers. */
    if (!php->frame && (begins_fiber || call_info & PHP_CALL_GENERATOR))
        return walk_break(walk);
    return 0;
}

DEFINE_SQUARED_LOOP(php_walk_frame, WALK_LOOP_SIDE)

static __always_inline bool send_php_stack(struct capture *capture, struct task_struct *task,
                                           const struct sample_record *sample)
{
    /* A build that is not thread-safe has one stack of frames, which is no other thread's. */
    struct walk *walk =
        task->pid == task->tgid ? walk_begin(capture, task, sample, RUNTIME_PHP) : NULL;
    if (!walk)
        return true;
    struct php_walk *php = php_walk_of(walk);
    const struct php_layout *layout = php_layout_of(walk);
    php->running_op = sample->user.registers[PHP_OP_REGISTER];
    php->frame =
        read_word(capture, walk->process.bias + layout->globals_vaddr + layout->globals_frame);
    repeat_squared(capture, php_walk_frame, WALK_LOOP_SIDE);
    return walk_finish(capture, walk);
}
