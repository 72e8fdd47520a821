/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Names the class or module that owns a method. */
#pragma once

#include "runtime/ruby/objects.h"

enum {
    RUBY_VARIABLE_LOOP_SIDE = 32,

    /* Offsets and sizes in 3.1, */
    RUBY_CLASS_EXTENSION = 24,
    RUBY_EXTENSION_TABLE = 8,
    RUBY_TABLE_BOUND = 40,
    RUBY_TABLE_ENTRIES = 48,
    RUBY_TABLE_ENTRY_KEY = 8,
    RUBY_TABLE_ENTRY_VALUE = 16,
    RUBY_TABLE_ENTRY_SIZE = 24,
    /* and in 3.2. */
    RUBY_CLASS_SHAPE = 4,
    RUBY_CLASS_VARIABLES = 32,
    RUBY_SHAPE_NAME = 8,
    RUBY_SHAPE_COUNT = 16,
    RUBY_SHAPE_TYPE = 24,
    RUBY_SHAPE_PARENT = 28,
    RUBY_SHAPE_SIZE = 32,
};

/* These two end their loop with `variables_left` at 0, unless something was unreadable. */
static __always_inline int ruby_try_table_entry(struct capture *capture, struct walk *walk,
                                                struct ruby_walk *ruby)
{
    if (walk_read(capture, walk, ruby->next_variable, RUBY_TABLE_ENTRY_SIZE))
        return 1;
    ruby->next_variable += RUBY_TABLE_ENTRY_SIZE;
    __u64 id = walk_field(walk, __u64, RUBY_TABLE_ENTRY_KEY);
    if (ruby->variable_id && id != ruby->variable_id)
        return !--ruby->variables_left;
    ruby->variable_id = id;
    ruby->variable = walk_field(walk, __u64, RUBY_TABLE_ENTRY_VALUE);
    ruby->variables_left = 0;
    return 1;
}

/* A shape adds one variable to its parent. `cursor` has the class's array. */
static __always_inline int ruby_try_shape(struct capture *capture, struct walk *walk,
                                          struct ruby_walk *ruby)
{
    if (walk_read(capture, walk, ruby->shapes + ruby->next_variable * RUBY_SHAPE_SIZE,
                  RUBY_SHAPE_SIZE))
        return 1;
    ruby->next_variable = walk_field(walk, __u32, RUBY_SHAPE_PARENT);
    __u64 id = walk_field(walk, __u64, RUBY_SHAPE_NAME);
    __u64 count = ruby->variables_left = walk_field(walk, __u32, RUBY_SHAPE_COUNT);
    if (walk_field(walk, __u8, RUBY_SHAPE_TYPE) != RUBY_SHAPE_OF_VARIABLE ||
        (ruby->variable_id ? id != ruby->variable_id : count != 1))
        return !count;
    ruby->variable_id = id;
    ruby->variables_left = read_user(capture, &ruby->variable, sizeof(__u64),
                                     walk->cursor + (count - 1) * sizeof(__u64)) != 0;
    return 1;
}

DEFINE_RUBY_STEP(ruby_try_variable)
{
    return ruby_layout_of(walk)->class_form == RUBY_CLASS_IN_TABLE
               ? ruby_try_table_entry(capture, walk, ruby)
               : ruby_try_shape(capture, walk, ruby);
}

DEFINE_SQUARED_LOOP(ruby_try_variable, RUBY_VARIABLE_LOOP_SIDE)

/*
 * Sets `variable` to the one with `variable_id` in the class that was just read, or to 0. An ID of
 * 0 asks for the first, and is replaced by its ID. Returns 0 if it could.
 */
DEFINE_RUBY_STEP(ruby_find_variable)
{
    ruby->variable = 0;
    if (ruby_layout_of(walk)->class_form == RUBY_CLASS_IN_TABLE) {
        __u64 extension = walk_field(walk, __u64, RUBY_CLASS_EXTENSION);
        if (walk_read(capture, walk, extension + RUBY_EXTENSION_TABLE, sizeof(__u64)))
            return 1;
        __u64 table = walk_field(walk, __u64, 0);
        if (!table || walk_read(capture, walk, table, RUBY_TABLE_ENTRIES + sizeof(__u64)))
            return table != 0;
        ruby->next_variable = walk_field(walk, __u64, RUBY_TABLE_ENTRIES);
        ruby->variables_left = walk_field(walk, __u64, RUBY_TABLE_BOUND);
    } else {
        walk->cursor = walk_field(walk, __u64, RUBY_CLASS_VARIABLES);
        ruby->next_variable = walk_field(walk, __u32, RUBY_CLASS_SHAPE);
        ruby->variables_left = 1;
    }
    if (ruby->variables_left)
        repeat_squared(capture, ruby_try_variable, RUBY_VARIABLE_LOOP_SIDE);
    return ruby->variables_left != 0;
}

/* The ID of "__classpath__" depends on the build, so it is taken from a class. */
DEFINE_RUBY_STEP(ruby_prepare_variables)
{
    const struct ruby_layout *layout = ruby_layout_of(walk);
    if (layout->class_form == RUBY_CLASS_IN_SHAPE)
        ruby->shapes = read_word(
            capture, read_word(capture, ruby->context.thread + RUBY_THREAD_VM) + layout->vm_shapes);
    ruby->variable_id = 0;
    __u64 class = read_word(capture, walk->process.bias + layout->plain_class_vaddr);
    if (ruby_read(capture, walk, ruby, class) && !run_step(capture, ruby_find_variable))
        ruby->class_name_id = ruby->variable_id;
    return 0;
}

/* Sets `variable` to a member of the class that was just read. Returns 0 if it could. */
static __always_inline long ruby_class_member(struct capture *capture, struct walk *walk,
                                              struct ruby_walk *ruby, __u64 offset, __u64 id)
{
    if (ruby_layout_of(walk)->class_form == RUBY_CLASS_IN_FIELDS)
        return read_user(capture, &ruby->variable, sizeof(__u64), ruby->object + offset);
    ruby->variable_id = id;
    return !ruby->class_name_id || run_step(capture, ruby_find_variable);
}

static __always_inline bool ruby_is_module(__u64 flags)
{
    return (flags & RUBY_TYPE_MASK) == RUBY_TYPE_CLASS ||
           (flags & RUBY_TYPE_MASK) == RUBY_TYPE_MODULE;
}

/*
 * Gives `entry` the scope of the method's owner. A class without a name gives none, nor does the
 * singleton class of a plain object. Returns 0 if it could.
 */
DEFINE_RUBY_STEP(ruby_name_owner)
{
    const struct ruby_layout *layout = ruby_layout_of(walk);
    __u64 flags = ruby_read(capture, walk, ruby, ruby->method.owner);
    if (!ruby_is_module(flags))
        return 1;
    if ((flags & RUBY_TYPE_MASK) == RUBY_TYPE_CLASS && flags & layout->singleton_flag) {
        if (ruby_class_member(capture, walk, ruby, layout->class_attached, 0))
            return 1;
        flags = ruby_read(capture, walk, ruby, ruby->variable);
        if (!ruby_is_module(flags))
            return !flags;
        walk->entry.flags = WALKED_IS_OF_CLASS;
    }
    if (ruby_class_member(capture, walk, ruby, layout->class_name, ruby->class_name_id))
        return 1;
    if (!may_be_pointer(ruby->variable))
        return 0;
    walk->entry.scope = ruby_string_key(capture, walk, ruby, ruby->variable);
    return !walk->entry.scope;
}

/* The same, but looks in the cache first. */
static __always_inline int ruby_add_scope(struct capture *capture, struct walk *walk,
                                          struct ruby_walk *ruby)
{
    struct ruby_recent_name *recent = &ruby->recent_names[ruby_recent_index(ruby->method.owner)];
    if (recent->sample_number == ruby->sample_number && recent->object == ruby->method.owner) {
        walk->entry.scope = recent->key;
        walk->entry.flags = recent->flags;
        return 0;
    }
    if (run_step(capture, ruby_name_owner))
        return 1;
    *recent = (struct ruby_recent_name){ ruby->sample_number, ruby->method.owner, walk->entry.scope,
                                         walk->entry.flags };
    return 0;
}
