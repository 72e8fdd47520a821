/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Gives a code object its key, and sends its texts at first sight. Addresses do not make a key:
 * when code is compiled and dropped in a loop, every one of them is used again.
 */
#pragma once

#include "runtime/python/objects.h"

enum {
    /* A module's globals start with its own attributes. */
    PYTHON_MODULE_ATTRIBUTES = 8,
};

/* The package tells how much of the path lies within the import root. */
DEFINE_PYTHON_STEP(py_send_package)
{
    if (open_dict(capture, walk, layout, walk->globals))
        return 0;
    want_key(walk, "__package__");
    repeat(capture, py_try_key, PYTHON_MODULE_ATTRIBUTES);
    return is_string(capture, layout, walk->found) &&
           send_string(capture, walk, PYTHON_PIECE_PACKAGE, walk->found);
}

DEFINE_PYTHON_STEP(py_send_lines)
{
    return !walk->text.size || run_step(capture, py_send_piece);
}

/* Returns 0 if all of it was sent. */
DEFINE_PYTHON_STEP(py_send_code)
{
    walk->piece_record.piece.lines_size = read_word(capture, walk->code.lines + layout->bytes_size);
    if (send_string(capture, walk, PYTHON_PIECE_NAME, walk->code.name) ||
        run_step(capture, py_send_package) ||
        send_string(capture, walk, PYTHON_PIECE_PATH, walk->code.path))
        return 1;
    begin_piece(walk, PYTHON_PIECE_LINES);
    open_bytes(capture, walk, layout, walk->code.lines);
    if (walk->text.size > PYTHON_MAX_LINES_SIZE)
        return 0;
    repeat(capture, py_send_lines, PYTHON_MAX_LINE_PIECES);
    return walk->text.size != 0;
}

/* A program that links against libpython can have its own copy of the type. */
static __always_inline bool is_code_type(const struct capture *capture, struct python_walk *walk,
                                         const struct python_layout *layout, __u64 type)
{
    if (type != walk->code_type &&
        read_word(capture, type + layout->type_name) != walk->code_type_name)
        return false;
    walk->code_type = type;
    return true;
}

static __always_inline struct python_recent *recent_slot(struct python_recent *table, __u64 addr)
{
    return &table[(addr >> 4 ^ addr >> 8) % PYTHON_RECENT_COUNT];
}

/*
 * Mixes in the name and the path. Code from a file with those and the same first line has the same
 * lines; other code has its line table mixed in too.
 */
DEFINE_PYTHON_STEP(py_digest_code)
{
    __u64 digest = walk->digest;
    struct python_recent *path = recent_slot(walk->recent_paths, walk->code.path);
    if (path->addr != walk->code.path) {
        walk->digest = walk->salt;
        if (digest_string(capture, walk, walk->code.path))
            return 1;
        bool is_file = walk->text.raw_offset && raw_field(walk, char, walk->text.raw_offset) == '/';
        *path = (struct python_recent){ walk->code.path, walk->digest << 1 | is_file };
    }
    walk->digest = mix_word(digest, path->digest);
    if (digest_string(capture, walk, walk->code.name))
        return 1;
    if (!(path->digest & 1)) {
        open_bytes(capture, walk, layout, walk->code.lines);
        digest_text(capture);
    }
    return 0;
}

/* Sets `digest` to the key of the code object. */
static __always_inline int identify_code(struct capture *capture, struct python_walk *walk,
                                         const struct python_layout *layout, __u64 code)
{
    if (read_raw(capture, walk, code, layout->code_size) ||
        !is_code_type(capture, walk, layout, raw_field(walk, __u64, layout->object_type)))
        return 1;
    __s32 first_line = raw_field(walk, __s32, layout->code_first_line);
    walk->piece_record.piece.first_line = first_line;
    walk->code.name = raw_field(walk, __u64, layout->code_name);
    walk->code.path = raw_field(walk, __u64, layout->code_path);
    walk->code.lines = raw_field(walk, __u64, layout->code_lines);
    __u64 digest = mix_word(mix_word(first_digest(capture, walk), code), first_line);
    walk->digest = mix_word(mix_word(digest, walk->code.name), walk->code.lines);

    /* From 3.12 code is numbered as it is made, though a fork goes on from the same number. */
    __u32 version = layout->code_version ? raw_field(walk, __u32, layout->code_version) : 0;
    if (!version)
        return run_step(capture, py_digest_code);
    walk->digest =
        mix_word(mix_word(walk->digest, walk->process_start_ns), (__u64)walk->pid << 32 | version);
    return 0;
}

/* Sets `last_code` to the key of the code, and returns false if there is no code object there. */
static __always_inline bool learn_code(struct capture *capture, struct python_walk *walk,
                                       const struct python_layout *layout, __u64 code)
{
    struct python_recent *recent = recent_slot(walk->recent_codes, code);
    if (recent->addr == code) {
        walk->last_code = recent->digest;
        return code != 0;
    }
    if (identify_code(capture, walk, layout, code))
        return false;
    __u64 key = walk->last_code = walk->piece_record.piece.key = walk->digest;
    *recent = (struct python_recent){ code, key };
    __u64 *slot = sent_slot(key);
    if (slot && *slot != key && !run_step(capture, py_send_code))
        *slot = key;
    return true;
}
