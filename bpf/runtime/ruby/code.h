/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Reads the name, the file and the line of a frame's code, be that an iseq or a C method. */
#pragma once

#include "runtime/ruby/objects.h"

/*
 * The index of a line table tells how many of its entries start at or before an instruction. For
 * the first 54 words of code it has the counts themselves, nine to a word. Then come blocks.
 */
enum {
    RUBY_COUNTS_PER_WORD = 9,
    RUBY_COUNT_BITS = 7,
    RUBY_COUNT_WORDS = 6,
    RUBY_BLOCK_BITS = 512,
    RUBY_BLOCK_COUNT_BITS = 9,
};

struct ruby_line_block {
    __u32 count_before, unused;
    __u64 counts_before_words;        /* within the block, for each but the first */
    __u64 bits[RUBY_BLOCK_BITS / 64]; /* set where an entry starts */
};

static __always_inline __u64 ruby_count_bits(__u64 word)
{
    word -= word >> 1 & 0x5555555555555555;
    word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
    return ((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

/* 0 if the index cannot be read. */
static __always_inline __u64 ruby_entries_up_to(struct capture *capture, struct walk *walk,
                                                __u64 index, __u64 place)
{
    if (place < RUBY_COUNT_WORDS * RUBY_COUNTS_PER_WORD) {
        __u64 counts = read_word(capture, index + place / RUBY_COUNTS_PER_WORD * sizeof(__u64));
        return (counts >> place % RUBY_COUNTS_PER_WORD * RUBY_COUNT_BITS) % (1 << RUBY_COUNT_BITS);
    }
    place -= RUBY_COUNT_WORDS * RUBY_COUNTS_PER_WORD;
    const struct ruby_line_block *block = (void *)walk->raw;
    if (walk_read(capture, walk,
                  index + RUBY_COUNT_WORDS * sizeof(__u64) +
                      place / RUBY_BLOCK_BITS * sizeof(*block),
                  sizeof(*block)))
        return 0;
    __u64 word = place % RUBY_BLOCK_BITS / 64;
    __u64 before = word ? block->counts_before_words >> (word - 1) * RUBY_BLOCK_COUNT_BITS : 0;
    return block->count_before + before % (1 << RUBY_BLOCK_COUNT_BITS) +
           ruby_count_bits(block->bits[word] << (63 - place % 64));
}

/* Gives `entry` its line, from the copy of the body. YJIT may have left another's pc in a leaf. */
DEFINE_RUBY_STEP(ruby_find_line)
{
    __u64 at = ruby_layout_of(walk)->body_lines;
    __u64 lines = walk_field(walk, __u64, at),
          count = walk_field(walk, __u32, at + RUBY_LINES_COUNT);
    __u64 index = walk_field(walk, __u64, at + RUBY_LINES_INDEX);
    __u64 place =
        (ruby->frame.pc - walk_field(walk, __u64, RUBY_BODY_INSTRUCTIONS)) / sizeof(__u64);
    if (place > walk_field(walk, __u32, RUBY_BODY_SIZE))
        return 0;
    /* The pc is that of the next instruction. */
    __u64 number = count > 1 ? ruby_entries_up_to(capture, walk, index, place ? place - 1 : 0) : 1;
    __s32 line = 0;
    if (number - 1 < count)
        read_user(capture, &line, sizeof(line), lines + (number - 1) * RUBY_LINE_ENTRY_SIZE);
    walk->entry.line = line > 0 ? line : 0;
    return 0;
}

/* `paths` is a string, or an array of the path as given and the real one, which may be nil. */
static __always_inline __u64 ruby_path_key(struct capture *capture, struct walk *walk,
                                           struct ruby_walk *ruby)
{
    struct ruby_recent_name *recent = &ruby->recent_names[ruby_recent_index(ruby->paths)];
    if (recent->sample_number == ruby->sample_number && recent->object == ruby->paths)
        return recent->key;
    __u64 items = ruby_items(walk, ruby, ruby_read(capture, walk, ruby, ruby->paths));
    if (items) {
        if (walk_read(capture, walk, items, 2 * sizeof(__u64)))
            return 0;
        __u64 real = walk_field(walk, __u64, sizeof(__u64));
        ruby->object = may_be_pointer(real) ? real : walk_field(walk, __u64, 0);
    }
    __u64 key = ruby_string_key(capture, walk, ruby, ruby->object);
    *recent = (struct ruby_recent_name){ ruby->sample_number, ruby->paths, key };
    return key;
}

/* These two fill in `entry`, and leave its name in `label`. They return 0 if they could. */
DEFINE_RUBY_STEP(ruby_read_code)
{
    const struct ruby_layout *layout = ruby_layout_of(walk);
    if ((ruby_read(capture, walk, ruby, ruby->frame.code) & RUBY_INNER_TYPE_MASK) !=
            RUBY_INNER_CODE ||
        walk_read(capture, walk, walk_field(walk, __u64, RUBY_CODE_BODY),
                  layout->body_lines + RUBY_LINES_INDEX + sizeof(__u64)))
        return 1;
    __s32 first_line =
        walk_field(walk, __u64, RUBY_BODY_FIRST_LINE) >> layout->first_line_shift % 2;
    walk->entry.first_line = first_line > 0 ? first_line : 0;
    walk->entry.kind = WALKED_FUNCTION;
    ruby->label = walk_field(walk, __u64, RUBY_BODY_LABEL);
    ruby->paths = walk_field(walk, __u64, RUBY_BODY_PATHS);
    run_step(capture, ruby_find_line);
    walk->entry.path = ruby_path_key(capture, walk, ruby);
    return !walk->entry.path;
}

DEFINE_RUBY_STEP(ruby_read_c_method)
{
    walk->entry.kind = WALKED_NATIVE_METHOD;
    walk->entry.function_addr = ruby->method.function;
    __u64 id = ruby->method.id;
    __u64 serial = id < RUBY_OPERATOR_ID_LIMIT ? id : id >> RUBY_ID_SERIAL_SHIFT;
    if (!ruby->name_chunks) {
        __u64 symbols = walk->process.bias + ruby_layout_of(walk)->symbols_vaddr;
        __u64 chunks = read_word(capture, symbols + RUBY_SYMBOLS_NAMES);
        ruby->name_chunks = ruby_items(walk, ruby, ruby_read(capture, walk, ruby, chunks));
    }
    __u64 chunk =
        read_word(capture, ruby->name_chunks + serial / RUBY_NAMES_PER_CHUNK * sizeof(__u64));
    __u64 items = ruby_items(walk, ruby, ruby_read(capture, walk, ruby, chunk));
    /* Each has its string and then its symbol. */
    ruby->label = read_word(capture, items + serial % RUBY_NAMES_PER_CHUNK * 2 * sizeof(__u64));
    return !items;
}
