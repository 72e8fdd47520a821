/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What V8's walker and user space tell each other, and what both know of V8's objects. A pointer to
 * an object has its lowest bit set. A small integer is the upper half of a word.
 */
#pragma once

#include "abi/walked.h"
#include ARCH_HEADER

/* The same in every supported version. */
enum v8_constant {
    /* Offsets. Every object starts with a pointer to its map, which has its type. */
    V8_MAP_TYPE = 12,
    V8_SHARED_DATA = 8,
    V8_DEBUG_INFO_SCRIPT = 24,
    V8_SCRIPT_SOURCE = 8,
    V8_SCRIPT_NAME = 16,
    V8_SCRIPT_LINE_OFFSET = 24,
    V8_SCRIPT_ID = 64,
    V8_SCOPE_FLAGS = 8,
    V8_SCOPE_LOCAL_COUNT = 24,
    V8_SCOPE_HEADER_SIZE = 32,
    V8_STRING_LENGTH = 12,
    V8_STRING_BODY = 16,
    V8_STRING_SIZE = 32, /* of those that point to their characters */

    /* A string's type. */
    V8_FIRST_OTHER_TYPE = 128,
    V8_STRING_FORM = 7,
    V8_STRING_FLAT = 0,
    V8_STRING_JOINED = 1,
    V8_STRING_EXTERNAL = 2,
    V8_STRING_SLICED = 3,
    V8_STRING_THIN = 5,
    V8_STRING_IS_NARROW = 8,
    V8_STRING_IS_UNCACHED = 16,

    /* A scope's flags. */
    V8_SCOPE_HAS_CLASS_VARIABLE = 1 << 10,
    V8_SCOPE_HAS_NAME = 3 << 12,
    V8_SCOPE_HAS_INFERRED_NAME = 1 << 14,
    V8_MAX_LISTED_LOCALS = 74, /* more have their names in one hash table */

    V8_FUNCTION_TYPE_COUNT = 17,
    V8_MAX_NAME_LENGTH = 1000, /* in characters; a longer name or path is cut */
};

/* What differs by version. */
struct v8_layout {
    __u16 function_type, shared_type, scope_type, script_type, debug_info_type;
    __u16 bytecode_type, interpreter_data_type, code_type, stream_type;
    __u8 function_shared;
    __u8 shared_scope, shared_script, shared_literal_id;
    __u8 scope_starts_with_position; /* and then its flags are no small integer */
    __u8 bytecode_start, bytecode_positions;
    __u8 stream_start; /* the instructions, within the object that holds them */
    __u8 code_data, code_table, code_stream, code_flags, code_size;
    __u8 baseline_kind, builtin_kind; /* that of regular expressions follows the second */
    __u8 deopt_extra_slots;           /* before the literals */
    __u8 wraps_owner;                 /* in the deoptimisation data */
    __u8 position_flag_bits;
    __u8 call_form, has_frame_lists; /* see call_sites.h */
};

_Static_assert(sizeof(struct v8_layout) <= WALKED_LAYOUT_WORDS * sizeof(__u64), "it fits");

/* Each worker has a heap of its own, whose ids start anew. */
struct v8_thread {
    __u64 start_ns;
    __u32 tid, exec_count;
};

/* Tells a thread's functions apart wherever the collector moves them. */
struct v8_key {
    __u32 script_id, source_length, literal_id;
};

/*
 * A piece, sent at a function's first sight. Its name and its script's follow, each as runs that a
 * count of 0 ends. A run is a 16-bit count of characters, perhaps with V8_RUN_IS_WIDE, and those.
 */
struct v8_names {
    struct v8_thread thread;
    struct v8_key key;
    __u32 start_position;
};

enum {
    V8_RUN_IS_WIDE = 0x8000,
    V8_DIGEST_WORDS = 4,
    V8_DIGEST_REACH = V8_DIGEST_WORDS * sizeof(__u64) / 2,
};

/* The instructions on both sides of an address, by which to know that code has not changed. */
struct v8_digest {
    __u64 addr; /* 0 if there is none */
    __u64 value;
};

struct v8_entry {
    __u64 frame_addr; /* 0 for a function that the leaf may be entering or leaving */
    __u64 return_addr;
    struct v8_digest digest;
    __u64 shared_addr; /* of its SharedFunctionInfo, for now */
    struct v8_key key;
    __u32 bytecode_offset; /* from the array's pointer; 0 unless it looks interpreted */
};

/* Its entries follow, leaf first. Some may be stale words on the stack. */
struct v8_part {
    struct v8_digest leaf, top; /* of the instruction pointer, and of the stack's top word */
    __u32 entry_count;
    __u32 end; /* an enum walked_end; only that of a sample's last part counts */
};

static inline __u64 v8_mix(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

static inline __u64 v8_digest_of(const __u64 words[V8_DIGEST_WORDS])
{
    return v8_mix(v8_mix(v8_mix(v8_mix(1, words[0]), words[1]), words[2]), words[3]);
}

static inline int v8_is_pointer(__u64 word)
{
    return (word & 0xff00000000000007) == 1 && word > 0x10000;
}

/* Offsets within a ScopeInfo, or 0 for what it lacks. */
struct v8_scope_slots {
    __u64 name, inferred_name, start_position;
};

static inline __attribute__((always_inline)) struct v8_scope_slots
v8_scope_slots_of(const struct v8_layout *layout, __u64 flags, __u64 local_count)
{
    struct v8_scope_slots slots = { 0, 0, 0 };
    flags >>= layout->scope_starts_with_position ? 0 : 32;
    local_count >>= 32;
    if (!(flags & V8_SCOPE_HAS_NAME))
        return slots;
    __u64 before = (local_count > V8_MAX_LISTED_LOCALS ? 1 : local_count) + local_count +
                   !!(flags & V8_SCOPE_HAS_CLASS_VARIABLE) +
                   (layout->scope_starts_with_position ? 2 : 0);
    slots.name = V8_SCOPE_HEADER_SIZE + before * sizeof(__u64);
    slots.start_position = slots.name + 2 * sizeof(__u64);
    if (flags & V8_SCOPE_HAS_INFERRED_NAME) {
        slots.inferred_name = slots.start_position;
        slots.start_position += sizeof(__u64);
    }
    if (layout->scope_starts_with_position)
        slots.start_position = V8_SCOPE_HEADER_SIZE;
    return slots;
}

/* A search for the characters from `index` on. A string may be made of others. */
struct v8_run {
    __u64 string;
    __u32 index, count; /* at the end, `count` of them lie side by side */
    __u64 addr;         /* 0 until then */
    __u64 is_wide;
};

/*
 * Goes one string deeper, or sets `addr`. `words` are those of `string`. `first_length` is that of
 * the first half of a joined one. Returns 0 if the string makes no sense.
 */
static inline __attribute__((always_inline)) int
v8_run_descend(struct v8_run *run, __u32 type, const __u64 *words, __u32 first_length)
{
    __u32 form = type & V8_STRING_FORM, length = (__u32)(words[1] >> 32);
    if (type >= V8_FIRST_OTHER_TYPE || run->index >= length)
        return 0;
    if (run->count > length - run->index)
        run->count = length - run->index;
    if (form == V8_STRING_FLAT || form == V8_STRING_EXTERNAL) {
        run->is_wide = !(type & V8_STRING_IS_NARROW);
        run->addr = (form == V8_STRING_FLAT ? run->string - 1 + V8_STRING_BODY : words[3]) +
                    ((__u64)run->index << run->is_wide);
        return form == V8_STRING_FLAT || !(type & V8_STRING_IS_UNCACHED);
    }
    run->string = words[2];
    if (form == V8_STRING_SLICED) {
        run->index += (__u32)(words[3] >> 32);
    } else if (form == V8_STRING_JOINED && run->index >= first_length) {
        run->index -= first_length;
        run->string = words[3];
    }
    return form == V8_STRING_SLICED || form == V8_STRING_JOINED || form == V8_STRING_THIN;
}
