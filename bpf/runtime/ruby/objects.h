/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The state of a walk through Ruby, and the reading of its objects, arrays and strings. */
#pragma once

#include "runtime/ruby/abi.h"
#include "runtime/texts.h"
#include "thread_local.h"

enum {
    RUBY_RECENT_COUNT = 64,
    RUBY_KNOWN_COUNT = 512,
};

/* The starts of rb_execution_context_t and of rb_control_frame_t. */
struct ruby_context {
    __u64 stack, stack_words, frame, tag, interrupts, fiber, thread;
};

struct ruby_frame {
    __u64 pc, sp, code, self, environment;
};

/* A frame's pointer leads to the last of these. */
struct ruby_environment {
    __u64 method, outer, flags;
};

/* Within one sample an address does name one object, so what it led to is kept for that long. */
struct ruby_recent_name {
    __u64 sample_number, object, key, flags;
};

/* An entry without its scope; see ruby_code_key. */
struct ruby_known_code {
    __u64 key;
    struct walked_entry entry;
};

/* What a frame's slot for its method leads to. All but `slot` are 0 outside any method. */
struct ruby_method {
    __u64 slot, owner, id, function;
    __u64 key; /* of its definition in this process, which no other ever has */
};

struct ruby_walk {
    __u64 sample_number, process_key;
    struct window frames;
    struct tls_search tls;
    __u64 tls_index, tls_words[RUBY_MAX_TLS_WORDS];
    struct ruby_context context;
    struct ruby_frame frame;
    struct ruby_environment environment;
    struct ruby_method method;
    __u64 frame_flags, is_in_eval;
    __u64 is_in_rescue, rescue_line;

    /* These are 0 until a sample needs them. */
    __u64 name_chunks, class_name_id, shapes;

    /* The arguments and results of steps. */
    __u64 object, paths, label;
    __u64 variable_id, variable, next_variable, variables_left;

    struct ruby_recent_name recent_names[RUBY_RECENT_COUNT];
    struct ruby_known_code known_code[RUBY_KNOWN_COUNT];
};

DEFINE_PER_CPU(ruby_scratch, struct ruby_walk);

#define ruby_layout_of(walk) ((const struct ruby_layout *)(walk)->process.interpreter.layout)

/* A step that has both states at hand. */
#define DEFINE_RUBY_STEP(name)                                                       \
    static __always_inline int name##_in(struct capture *capture, struct walk *walk, \
                                         struct ruby_walk *ruby);                    \
    DEFINE_WALK_STEP(name)                                                           \
    {                                                                                \
        struct ruby_walk *ruby = only_value(&ruby_scratch);                          \
        return ruby ? name##_in(capture, walk, ruby) : 1;                            \
    }                                                                                \
    static __always_inline int name##_in(struct capture *capture, struct walk *walk, \
                                         struct ruby_walk *ruby)

static __always_inline __u64 ruby_recent_index(__u64 word)
{
    return (mix_word(0, word) >> 40) % RUBY_RECENT_COUNT;
}

/* Copies `object`, from its new place if compaction has moved it. Returns 0 on success. */
DEFINE_RUBY_STEP(ruby_copy_object)
{
    if (!may_be_pointer(ruby->object) || walk_read(capture, walk, ruby->object, RUBY_OBJECT_SIZE))
        return 1;
    if ((walk_field(walk, __u64, 0) & RUBY_TYPE_MASK) != RUBY_TYPE_MOVED)
        return 0;
    ruby->object = walk_field(walk, __u64, RUBY_MOVED_TO);
    return walk_read(capture, walk, ruby->object, RUBY_OBJECT_SIZE) != 0;
}

/* Returns its flags, or 0. */
static __always_inline __u64 ruby_read(struct capture *capture, struct walk *walk,
                                       struct ruby_walk *ruby, __u64 object)
{
    ruby->object = object;
    return run_step(capture, ruby_copy_object) ? 0 : walk_field(walk, __u64, 0);
}

/* The address of the items of the array that was just read with these flags, or 0 if it is none. */
static __always_inline __u64 ruby_items(const struct walk *walk, const struct ruby_walk *ruby,
                                        __u64 flags)
{
    if ((flags & RUBY_TYPE_MASK) != RUBY_TYPE_ARRAY)
        return 0;
    return flags & RUBY_ARRAY_IS_INSIDE ? ruby->object + RUBY_ARRAY_INSIDE
                                        : walk_field(walk, __u64, RUBY_ARRAY_POINTER);
}

/* Sets `found` to the key of the string at `object`. Returns 0 if it could. */
DEFINE_RUBY_STEP(ruby_learn_string)
{
    __u64 flags = ruby_read(capture, walk, ruby, ruby->object);
    if ((flags & RUBY_TYPE_MASK) != RUBY_TYPE_STRING)
        return 1;
    __u64 text = flags & RUBY_STRING_IS_OUTSIDE
                     ? walk_field(walk, __u64, RUBY_STRING_POINTER)
                     : ruby->object + ruby_layout_of(walk)->string_inside;
    /* A few, such as "<main>", are constants of the file, whose pages a forked child lacks. */
    if (text - walk->process.bias - walk->process.interpreter.constants_vaddr <
        walk->process.interpreter.constants_size) {
        walk->found = WALKED_KEY_IN_FILE | (text - walk->process.bias);
        return 0;
    }
    return !text_key(capture, walk, text);
}

/* Returns 0 if it cannot be read. */
static __always_inline __u64 ruby_string_key(struct capture *capture, struct walk *walk,
                                             struct ruby_walk *ruby, __u64 string)
{
    ruby->object = string;
    return run_step(capture, ruby_learn_string) ? 0 : walk->found;
}
