/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Gives a text its key, and sends it at first sight. The key is a digest of the bytes. An address
 * would not do, since the next request or eval uses it again; nor would the interpreter's own
 * hashes, which are short or collide for names as near as "ab" and "bA".
 */
#pragma once

#include "runtime/walk.h"

enum {
    TEXT_BLOCK_WORDS = 16,
    TEXT_BLOCK_SIZE = TEXT_BLOCK_WORDS * sizeof(__u64),
};

/* Which texts this CPU has sent. Its records stay in order, so a text precedes every use of it. */
struct sent_texts {
    __u64 keys[WALK_SENT_SLOTS];
};

DEFINE_PER_CPU(sent_texts, struct sent_texts);

/* Zeroes all from the first NUL on, and mixes the words into the key. It takes no branch. */
static __always_inline void digest_text_block(struct walk *walk, __u64 *words)
{
    __u64 kept = ~0ULL, key = walk->piece_record.key;
#pragma unroll
    for (int i = 0; i < TEXT_BLOCK_WORDS; i++) {
        __u64 word = words[i];
        __u64 zeros = (word - 0x0101010101010101) & ~word & 0x8080808080808080;
        kept &= (zeros & -zeros) - 1;
        words[i] = word & kept;
        key = mix_word(key, word & kept);
        kept = (__u64)((__s64)kept >> 63);
        barrier_var(kept);
    }
    walk->piece_record.key = key;
    walk->text_has_ended = ~kept;
}

DEFINE_WALK_STEP(read_text_block)
{
    __u64 addr = walk->text_addr + walk->text_size;
    __u64 *words = (void *)walk->piece_record.words +
                   (walk->text_size & (WALKED_MAX_TEXT_SIZE - TEXT_BLOCK_SIZE));
    /* The text may end before a page that is absent. If it does not, the next block fails. */
    if (read_user(capture, words, TEXT_BLOCK_SIZE, addr)) {
        __builtin_memset(words, 0xff, TEXT_BLOCK_SIZE);
        __u64 size = -addr % PAGE_SIZE;
        barrier_var(size);
        if (!size || size >= TEXT_BLOCK_SIZE || read_user(capture, words, size, addr)) {
            walk->text_size = 0;
            return 1;
        }
    }
    digest_text_block(walk, words);
    walk->text_size += TEXT_BLOCK_SIZE;
    return walk->text_has_ended != 0;
}

/* Sets `found` to the key of the text at `text_addr`, or to 0. */
DEFINE_WALK_STEP(learn_text)
{
    __u64 addr = walk->text_addr;
    struct recent_text *recent = &walk->recent_texts[(addr >> 3 ^ addr >> 8) % WALK_RECENT_COUNT];
    walk->found = recent->key;
    if (recent->addr == addr)
        return 0;
    walk->found = walk->text_size = 0;
    walk->piece_record.key = walk->first_digest;
    repeat(capture, read_text_block, WALKED_MAX_TEXT_SIZE / TEXT_BLOCK_SIZE);
    __u64 key = walk->piece_record.key, size = walk->text_size;
    struct sent_texts *sent = only_value(&sent_texts);
    barrier_var(size);
    if (!sent || !size || size > WALKED_MAX_TEXT_SIZE)
        return 1;
    __u64 *slot = &sent->keys[key % WALK_SENT_SLOTS];
    if (*slot != key &&
        send_part(capture, &walk->piece_record, sizeof(struct record_header) + sizeof(key) + size,
                  RECORD_RUNTIME_PIECE + walk->runtime))
        return walk_end(walk, WALKED_RING_FULL);
    *slot = walk->found = key;
    *recent = (struct recent_text){ addr, key };
    return 0;
}

/* The key of the text that a NUL ends, or 0 if it could not be read or sent. */
static __always_inline __u64 text_key(struct capture *capture, struct walk *walk, __u64 addr)
{
    walk->text_addr = addr;
    run_step(capture, learn_text);
    return walk->found;
}

/* Ends a walk that has met something unreadable, unless a full ring was the cause. Returns 1. */
static __always_inline int walk_break(struct walk *walk)
{
    return walk->part_record.part.end != WALKED_GOES_ON || walk_end(walk, WALKED_BROKEN);
}
