/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The state of a walk through any interpreter, and the sending of its entries; see abi/walked.h. */
#pragma once

#include "arch.h"
#include "runtime/reading.h"

#include "abi/walked.h"

enum {
    WALK_RAW_SIZE = 256,
    WALK_ENTRIES_PER_PART = 128,
    WALK_RECENT_COUNT = 32,
    WALK_SENT_SLOTS = 4096,
    WALK_OWN_WORDS = 12,
    WALK_LOOP_SIDE = 160,
};

/* Within one sample an address does name one object, so each is read once. */
struct recent_text {
    __u64 addr, key;
};

struct walk {
    struct walked_process process;
    __u32 runtime, pid;
    struct mm_struct *mm;
    __u64 first_digest;
    struct circle_check circle;
    struct walked_entry entry; /* the next one */
    __u64 own[WALK_OWN_WORDS]; /* a structure of the runtime's own */
    struct recent_text recent_texts[WALK_RECENT_COUNT];

    /* The arguments and results of steps. */
    __u64 cursor, found;
    __u64 text_addr, text_size, text_has_ended;
    __u8 raw[WALK_RAW_SIZE + sizeof(__u64)];

    struct {
        struct record_header header;
        __u64 key;
        __u64 words[WALKED_MAX_TEXT_SIZE / sizeof(__u64)];
    } piece_record;
    struct {
        struct record_header header;
        struct walked_part part;
        struct walked_entry entries[2 * WALK_ENTRIES_PER_PART];
    } part_record;
};

DEFINE_PER_CPU(walk_scratch, struct walk);

/* A step that has the walk at hand. */
#define DEFINE_WALK_STEP(name)                                                        \
    static __always_inline int name##_of(struct capture *capture, struct walk *walk); \
    DEFINE_STEP(name)                                                                 \
    {                                                                                 \
        struct walk *walk = only_value(&walk_scratch);                                \
        return walk ? name##_of(capture, walk) : 1;                                   \
    }                                                                                 \
    static __always_inline int name##_of(struct capture *capture, struct walk *walk)

/* Copies the start of a structure, of which walk_field then gives the members. Returns 0 if it
 * could. */
static __always_inline long walk_read(const struct capture *capture, struct walk *walk, __u64 addr,
                                      __u64 size)
{
    return read_user(capture, walk->raw, size % WALK_RAW_SIZE, addr);
}

#define walk_field(walk, type, offset) (*(type *)&(walk)->raw[(offset) % WALK_RAW_SIZE])

/* Returns 1, for a step to return. */
static __always_inline int walk_end(struct walk *walk, enum walked_end end)
{
    walk->part_record.part.end = end;
    return 1;
}

DEFINE_WALK_STEP(walk_send_entries)
{
    struct walked_part *part = &walk->part_record.part;
    __u64 count = part->entry_count % (2 * WALK_ENTRIES_PER_PART);
    long result = send_part(capture, &walk->part_record,
                            sizeof(struct record_header) + sizeof(*part) +
                                count * sizeof(struct walked_entry),
                            RECORD_RUNTIME_PART + walk->runtime);
    part->entry_count = 0;
    return result != 0;
}

/* Call before each few entries. Returns false if the walk has to end. */
static __always_inline bool walk_make_room(struct capture *capture, struct walk *walk)
{
    return walk->part_record.part.entry_count < WALK_ENTRIES_PER_PART ||
           !run_step(capture, walk_send_entries) || !walk_end(walk, WALKED_RING_FULL);
}

static __always_inline struct walked_entry *walk_next_entry(struct walk *walk)
{
    return &walk->part_record
                .entries[walk->part_record.part.entry_count++ % (2 * WALK_ENTRIES_PER_PART)];
}

static __always_inline void walk_add_mark(struct walk *walk, enum walked_kind kind)
{
    *walk_next_entry(walk) = (struct walked_entry){ .kind = kind };
}

/* Sends the last part, without which the rest says nothing. Returns false if the ring had no room.
 */
static __always_inline bool walk_finish(struct capture *capture, struct walk *walk)
{
    if (walk->part_record.part.end == WALKED_GOES_ON)
        walk_end(walk, WALKED_TOO_DEEP);
    return !run_step(capture, walk_send_entries);
}
