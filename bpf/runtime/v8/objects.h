/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The state of a walk through V8's frames, and the reading of one object. */
#pragma once

#include "runtime/v8/abi.h"
#include "runtime/walk.h"

enum {
    V8_OBJECT_WORDS = 16,
    V8_RECENT_COUNT = 64,
    V8_SCAN_WORDS = 32,
    V8_ENTRIES_PER_PART = 128,
    V8_TEXTS_SIZE = 4096,
    V8_NO_TYPE = 0xffff,
};

/* From the lowest word that matters to the return address. */
struct v8_frame {
    __u64 bytecode_offset, bytecode, argument_count, function;
    __u64 context; /* or, in a frame that is no function's, its kind */
    __u64 caller_frame, return_addr;
};

/* What was learnt of a map or a script. Within one walk an address does name one object. */
struct v8_recent {
    __u64 addr, walk_number, value;
};

struct v8_walk {
    struct v8_layout layout;
    __u64 number;
    struct v8_recent recent[V8_RECENT_COUNT];

    __u64 sp, frame_addr, code_addr; /* the last two are of the next frame, and may be 0 */
    __u64 floor_addr;                /* no frame that is yet to come lies lower */
    __u64 scan_addr, scan_end_addr, stack_end_addr;
    __u32 is_scanning, is_in_javascript;
    __u64 bytecode_register, offset_register; /* until the first frame is done */
    struct v8_frame frame;
    struct v8_entry entry;

    /* The arguments and results of steps. */
    __u64 object, size, type;
    __u64 words[V8_OBJECT_WORDS];
    __u64 scope, script, function_data;
    __u64 text, text_length, text_done, text_size;
    struct v8_run run;
    struct v8_digest digest;
    __u64 scanned[V8_SCAN_WORDS + 2];

    struct {
        struct record_header header;
        struct v8_names names;
        __u8 texts[2 * V8_TEXTS_SIZE];
    } piece_record;
    struct {
        struct record_header header;
        struct v8_part part;
        struct v8_entry entries[V8_ENTRIES_PER_PART];
    } part_record;
};

DEFINE_PER_CPU(v8_scratch, struct v8_walk);

#define DEFINE_V8_STEP(name)                                                           \
    static __always_inline int name##_of(struct capture *capture, struct v8_walk *v8); \
    DEFINE_STEP(name)                                                                  \
    {                                                                                  \
        struct v8_walk *v8 = only_value(&v8_scratch);                                  \
        return v8 ? name##_of(capture, v8) : 1;                                        \
    }                                                                                  \
    static __always_inline int name##_of(struct capture *capture, struct v8_walk *v8)

#define v8_word(v8, offset) ((v8)->words[(__u64)(offset) / sizeof(__u64) % V8_OBJECT_WORDS])

static __always_inline struct v8_recent *v8_recent_slot(struct v8_walk *v8, __u64 addr)
{
    return &v8->recent[(addr >> 3 ^ addr >> 9) % V8_RECENT_COUNT];
}

/* Sets `frame` to that at `frame_addr`. Frames lie side by side, so one read serves many. */
DEFINE_V8_STEP(v8_copy_frame)
{
    struct walk *walk = only_value(&walk_scratch);
    __u64 addr = v8->frame_addr - __builtin_offsetof(struct v8_frame, caller_frame);
    const struct v8_frame *frame =
        walk ? window_at(capture, &walk->window, addr, sizeof(*frame), GOING_UP) : NULL;
    if (!frame)
        return 1;
    v8->frame = *frame;
    return 0;
}

/* Copies `size` bytes of `object` to `words`, and sets `type`. */
DEFINE_V8_STEP(v8_copy_object)
{
    __u64 size = v8->size % sizeof(v8->words);
    v8->type = V8_NO_TYPE;
    if (!v8_is_pointer(v8->object) || read_user(capture, v8->words, size, v8->object - 1))
        return 1;
    /* During a collection, an object that was moved has its new address in place of its map. */
    if (may_be_pointer(v8->words[0])) {
        v8->object = v8->words[0] + 1;
        if (read_user(capture, v8->words, size, v8->object - 1))
            return 1;
    }
    __u64 map = v8->words[0];
    struct v8_recent *recent = v8_recent_slot(v8, map - 1);
    if (recent->addr != map - 1 || recent->walk_number != v8->number) {
        __u16 type = 0;
        if (!v8_is_pointer(map) || read_user(capture, &type, sizeof(type), map - 1 + V8_MAP_TYPE))
            return 1;
        *recent = (struct v8_recent){ map - 1, v8->number, type };
    }
    v8->type = recent->value;
    return 0;
}

/* Returns its type, or V8_NO_TYPE. */
static __always_inline __u64 v8_read(struct capture *capture, struct v8_walk *v8, __u64 object,
                                     __u64 size)
{
    v8->object = object;
    v8->size = size;
    run_step(capture, v8_copy_object);
    return v8->type;
}

/* 0 if it cannot be read. A collection leaves it alone even in a string that was moved. */
static __always_inline __u32 v8_string_length(const struct capture *capture, __u64 string)
{
    __u32 length = 0;
    if (v8_is_pointer(string))
        read_user(capture, &length, sizeof(length), string - 1 + V8_STRING_LENGTH);
    return length;
}
