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
    WALK_WINDOW_SIZE = 1024,
};

/* Within one sample an address does name one object, so each is read once. */
struct recent_text {
    __u64 addr, key;
};

/* A copy of a stretch of an interpreter's stack. One read costs about the same at any size. */
struct window {
    __u64 addr, size;
    __u8 bytes[WALK_WINDOW_SIZE + WALK_RAW_SIZE];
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
    struct window window;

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

enum direction {
    GOING_DOWN,
    GOING_UP,
};

/*
 * Gives `size` bytes, up to WALK_RAW_SIZE, or NULL. A new copy goes on in the direction of the
 * walk, but into no other page, which might be absent.
 */
static __always_inline const void *window_at(const struct capture *capture, struct window *window,
                                             __u64 addr, __u64 size, enum direction direction)
{
    if (addr < window->addr || addr + size > window->addr + window->size) {
        __u64 spare = direction == GOING_UP ? -(addr + size) % PAGE_SIZE : addr % PAGE_SIZE;
        __u64 total = size + spare < WALK_WINDOW_SIZE ? size + spare : WALK_WINDOW_SIZE;
        window->addr = direction == GOING_UP ? addr : addr + size - total;
        window->size = 0;
        barrier_var(total);
        if (total > WALK_WINDOW_SIZE || read_user(capture, window->bytes, total, window->addr))
            return NULL;
        window->size = total;
    }
    return &window->bytes[(addr - window->addr) % WALK_WINDOW_SIZE];
}

/* As walk_read, on a stack that is walked downwards. `max_size` is a constant. */
#define walk_read_below(capture, walk, addr, size, max_size)                               \
    ({                                                                                     \
        const __u64 *words_ = window_at(capture, &(walk)->window, addr, size, GOING_DOWN); \
        if (words_)                                                                        \
            __builtin_memcpy((__u64 *)(walk)->raw, words_, max_size);                      \
        !words_;                                                                           \
    })

#define walk_field(walk, type, offset) (*(type *)member_at((walk)->raw, (offset) % WALK_RAW_SIZE))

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

/* Sends the last part, which makes the others valid. Returns false if the ring had no room. */
static __always_inline bool walk_finish(struct capture *capture, struct walk *walk)
{
    if (walk->part_record.part.end == WALKED_GOES_ON)
        walk_end(walk, WALKED_TOO_DEEP);
    return !run_step(capture, walk_send_entries);
}
