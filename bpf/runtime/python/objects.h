/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Reads CPython's strings, dictionaries and attributes, and sends texts to user space. */
#pragma once

#include "runtime/python/walk.h"

enum {
    PYTHON_TYPE_IS_STRING = 1 << 28,
    PYTHON_STRING_COMPACT = 8,
    PYTHON_STRING_ASCII = 16,
    PYTHON_KEYS_GENERAL = 0,
    PYTHON_MAX_DIGEST_BLOCKS = 8,
    PYTHON_SHORT_STRING_SIZE = 40 + 8 * PYTHON_DIGEST_WORDS, /* the least header, and one block */
    PYTHON_MAX_PROBES = 32,
};

/* Which texts this CPU has sent. Its records stay in order, so a text precedes every use of it. */
struct python_sent {
    __u64 keys[PYTHON_SENT_SLOTS];
};

DEFINE_PER_CPU(python_sent_map, struct python_sent);

static __always_inline __u64 *sent_slot(__u64 key)
{
    struct python_sent *sent = only_value(&python_sent_map);
    return sent ? &sent->keys[key % PYTHON_SENT_SLOTS] : NULL;
}

static __always_inline __u64 first_digest(const struct capture *capture,
                                          const struct python_walk *walk)
{
    return mix_word(walk->salt, capture->time_ns >> PYTHON_EPOCH_SHIFT);
}

static __always_inline bool is_string(const struct capture *capture,
                                      const struct python_layout *layout, __u64 object)
{
    __u64 type = object ? read_word(capture, object + layout->object_type) : 0;
    return type && read_word(capture, type + layout->type_flags) & PYTHON_TYPE_IS_STRING;
}

/* Sets `text` to the characters of a string. Those of a short one come with its header. */
static __always_inline int open_string(const struct capture *capture, struct python_walk *walk,
                                       const struct python_layout *layout, __u64 object)
{
    __u64 size = PAGE_SIZE - object % PAGE_SIZE;
    if (size > PYTHON_SHORT_STRING_SIZE)
        size = PYTHON_SHORT_STRING_SIZE;
    if (size < layout->string_ascii_data)
        size = layout->string_ascii_data;
    if (read_raw(capture, walk, object, size))
        return 1;

    struct python_text *text = &walk->text;
    __u32 state = raw_field(walk, __u32, layout->string_state) >> layout->string_kind_shift;
    __u64 offset =
        state & PYTHON_STRING_ASCII ? layout->string_ascii_data : layout->string_compact_data;
    text->char_size = state % 8;
    text->size = raw_field(walk, __u64, layout->string_length) * (state % 8);
    text->addr = object + offset;
    text->raw_offset = text->size < size && offset + text->size <= size ? offset : 0;
    if (!(state & PYTHON_STRING_COMPACT)) {
        text->addr = read_word(capture, object + layout->string_compact_data);
        text->raw_offset = 0;
    }
    return 0;
}

static __always_inline void open_bytes(const struct capture *capture, struct python_walk *walk,
                                       const struct python_layout *layout, __u64 object)
{
    walk->text.addr = object + layout->bytes_data;
    walk->text.size = read_word(capture, object + layout->bytes_size);
    walk->text.char_size = 1;
    walk->text.raw_offset = 0;
}

static __always_inline void digest_block(struct python_walk *walk, const __u64 *words)
{
    __u64 digest = mix_word(walk->digest, walk->text.size);
#pragma unroll
    for (int i = 0; i < PYTHON_DIGEST_WORDS; i++)
        digest = mix_word(digest, words[i]);
    walk->digest = digest;
}

DEFINE_PYTHON_STEP(py_digest_block)
{
    __u64 size = walk->text.size;
    barrier_var(size);
    if (size > sizeof(walk->words))
        size = sizeof(walk->words);
    __builtin_memset(walk->words, 0, sizeof(walk->words));
    read_user(capture, walk->words, size, walk->text.addr);
    digest_block(walk, walk->words);
    walk->text.addr += size;
    walk->text.size -= size;
    return !walk->text.size;
}

/* Mixes the size and the first KiB of `text` into `digest`, and uses `text` up. */
static __always_inline void digest_text(struct capture *capture)
{
    repeat(capture, py_digest_block, PYTHON_MAX_DIGEST_BLOCKS);
}

/* The same for the string at `object`. */
DEFINE_PYTHON_STEP(py_digest_string)
{
    if (open_string(capture, walk, layout, walk->object))
        return 1;
    walk->digest += walk->text.char_size;
    if (!walk->text.raw_offset) {
        digest_text(capture);
        return 0;
    }
    __u64 *after = &raw_field(walk, __u64, walk->text.raw_offset + walk->text.size);
#pragma unroll
    for (int i = 0; i < PYTHON_DIGEST_WORDS; i++)
        after[i] = 0;
    digest_block(walk, &raw_field(walk, __u64, walk->text.raw_offset));
    return 0;
}

static __always_inline int digest_string(struct capture *capture, struct python_walk *walk,
                                         __u64 string)
{
    walk->object = string;
    return run_step(capture, py_digest_string);
}

/* Sends as much of `text` as one record holds, and moves past it. */
DEFINE_PYTHON_STEP(py_send_piece)
{
    struct python_piece *piece = &walk->piece_record.piece;
    __u64 size = walk->text.size;
    barrier_var(size);
    if (size > PYTHON_PIECE_SIZE)
        size = PYTHON_PIECE_SIZE;
    if (read_user(capture, walk->piece_record.bytes, size, walk->text.addr))
        return 1;
    piece->char_size = walk->text.char_size;
    piece->minor = layout->minor;
    if (send_part(capture, &walk->piece_record,
                  sizeof(struct record_header) + sizeof(*piece) + size, RECORD_PYTHON_PIECE))
        return 1;
    piece->offset += size;
    walk->text.addr += size;
    walk->text.size -= size;
    return 0;
}

static __always_inline void begin_piece(struct python_walk *walk, enum python_piece_kind kind)
{
    walk->piece_record.piece.kind = kind;
    walk->piece_record.piece.offset = 0;
}

DEFINE_PYTHON_STEP(py_open_string)
{
    return open_string(capture, walk, layout, walk->object);
}

static __always_inline int send_string(struct capture *capture, struct python_walk *walk,
                                       enum python_piece_kind kind, __u64 object)
{
    begin_piece(walk, kind);
    walk->object = object;
    return run_step(capture, py_open_string) || run_step(capture, py_send_piece);
}

/* Completes `dict` from the PyDictKeysObject in `object`. */
DEFINE_PYTHON_STEP(py_open_keys)
{
    struct python_dict *dict = &walk->dict;
    dict->entry_count = 0;
    if (read_raw(capture, walk, walk->object, layout->keys_indices))
        return 1;
    dict->slot_count = raw_field(walk, __u64, layout->keys_size);
    dict->entry_size = 3 * sizeof(__u64);
    if (layout->keys_kind) {
        dict->slot_count = 1ULL << (dict->slot_count % 32);
        if (raw_field(walk, __u8, layout->keys_kind) != PYTHON_KEYS_GENERAL)
            dict->entry_size = 2 * sizeof(__u64);
    }
    dict->index_size = dict->slot_count <= 0xff ? 1 : dict->slot_count <= 0xffff ? 2 : 4;
    dict->indices = walk->object + layout->keys_indices;
    dict->entries = dict->indices + dict->slot_count * dict->index_size;
    dict->entry_count = raw_field(walk, __u64, layout->keys_count);
    return 0;
}

static __always_inline int open_keys(struct capture *capture, struct python_walk *walk, __u64 keys,
                                     __u64 values)
{
    walk->object = keys;
    walk->dict.values = values;
    return run_step(capture, py_open_keys);
}

static __always_inline int open_dict(struct capture *capture, struct python_walk *walk,
                                     const struct python_layout *layout, __u64 dict)
{
    return !dict || read_raw_through(capture, walk, dict, layout->dict_values) ||
           open_keys(capture, walk, raw_field(walk, __u64, layout->dict_keys),
                     raw_field(walk, __u64, layout->dict_values));
}

/* Opens the attributes of an instance, which each version stores in its own way. */
static __always_inline int open_attributes(struct capture *capture, struct python_walk *walk,
                                           const struct python_layout *layout, __u64 object)
{
    __u64 type = read_word(capture, object + layout->object_type);
    __s64 offset = read_word(capture, type + layout->type_dict_offset);
    __u64 slot = offset > 0 ? object + offset : object - layout->object_managed_dict;
    __u64 dict = read_word(capture, slot);
    if (dict && dict % 2 == 0)
        return open_dict(capture, walk, layout, dict);

    __u64 values;
    if (layout->minor >= 13)
        values = object + read_word(capture, type + layout->type_basic_size);
    else if (layout->minor == 12)
        values = dict + 1;
    else if (layout->minor == 11)
        values = read_word(capture, slot - sizeof(__u64));
    else
        return 1;
    return open_keys(capture, walk, read_word(capture, type + layout->type_shared_keys), values);
}

/* Tries the entry of `dict` at `cursor` for the key `wanted`. */
DEFINE_PYTHON_STEP(py_try_key)
{
    const struct python_dict *dict = &walk->dict;
    __u64 index = walk->cursor++;
    if (index >= dict->entry_count)
        return 1;
    walk->rounds++;
    /* An entry ends with its key and its value. */
    __u64 *pair = walk->words, *text = walk->words + 2;
    __u64 slot = dict->entries + (index + 1) * dict->entry_size - sizeof(__u64);
    if (read_user(capture, pair, 2 * sizeof(__u64), slot - sizeof(__u64)))
        return 1;
    text[0] = text[1] = 0;
    if (!pair[0] ||
        read_user(capture, text, walk->wanted_size % sizeof(walk->wanted),
                  pair[0] + layout->string_ascii_data) ||
        text[0] != walk->wanted[0] || text[1] != walk->wanted[1])
        return 0;
    walk->found_slot = dict->values ? dict->values + layout->values_items + index * 8 : slot;
    walk->found = read_word(capture, walk->found_slot);
    return 1;
}

DEFINE_LONG_LOOP(py_try_key)

/* Hashes of strings differ by process, so a name is sought entry by entry. */
#define want_key(walk, literal)                                          \
    ({                                                                   \
        _Static_assert(sizeof(literal) < 16, "a key fits in two words"); \
        (walk)->wanted[0] = literal_word(literal, 0);                    \
        (walk)->wanted[1] = literal_word(literal, 8);                    \
        (walk)->wanted_size = sizeof(literal);                           \
        (walk)->cursor = (walk)->found = 0;                              \
    })

/* Spelt out so that the compiler folds it, and the object needs no map of constants. */
#define literal_byte(literal, at, i) \
    ((__u64)(literal "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0")[(at) + (i)] << 8 * (i))
#define literal_word(literal, at)                                                                 \
    (literal_byte(literal, at, 0) | literal_byte(literal, at, 1) | literal_byte(literal, at, 2) | \
     literal_byte(literal, at, 3) | literal_byte(literal, at, 4) | literal_byte(literal, at, 5) | \
     literal_byte(literal, at, 6) | literal_byte(literal, at, 7))

/* The value for a name in `dict`, or 0. */
#define find_key(capture, walk, literal)  \
    ({                                    \
        want_key(walk, literal);          \
        repeat_long(capture, py_try_key); \
        (walk)->found;                    \
    })

/* One probe of CPython's open addressing, for the integer `wanted[0]`, which is its own hash. */
DEFINE_PYTHON_STEP(py_probe_number)
{
    const struct python_dict *dict = &walk->dict;
    __u64 slot = walk->cursor & (dict->slot_count - 1), index = 0;
    if (read_user(capture, &index, dict->index_size % 8, dict->indices + slot * dict->index_size) ||
        index == (1ULL << 8 * dict->index_size) - 1)
        return 1;
    __u64 *entry = walk->words;
    if (index < dict->entry_count &&
        !read_user(capture, entry, 3 * sizeof(__u64), dict->entries + index * dict->entry_size) &&
        entry[0] == walk->wanted[0]) {
        walk->found = entry[2];
        return 1;
    }
    walk->left >>= 5;
    walk->cursor = slot * 5 + walk->left + 1;
    return 0;
}

/* The value for an integer below 2^61 in `dict`, or 0. */
static __always_inline __u64 find_number(struct capture *capture, struct python_walk *walk,
                                         __u64 number)
{
    walk->wanted[0] = walk->cursor = walk->left = number;
    walk->found = 0;
    repeat(capture, py_probe_number, PYTHON_MAX_PROBES);
    return walk->found;
}
