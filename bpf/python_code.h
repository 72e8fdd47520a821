/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Gives a code object its key, and sends its texts at first sight. The key is made of contents:
 * when code is compiled and dropped in a loop, every address in it is used again.
 */
#pragma once

#include "python_objects.h"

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

static __always_inline int digest_string(struct capture *capture, struct python_walk *walk,
                                         __u64 string)
{
    return open_string(capture, walk, string) || run_step(capture, py_digest_text);
}

/* Sets `last_code` to the key of the code object at `object`. */
DEFINE_PYTHON_STEP(py_identify_code)
{
    __u64 code = walk->object;
    if (read_raw(capture, walk, code, layout->code_size) ||
        !is_code_type(capture, walk, layout, raw_field(walk, __u64, layout->object_type)))
        return 1;
    struct python_piece *piece = &walk->piece_record.piece;
    piece->first_line = raw_field(walk, __s32, layout->code_first_line);
    walk->code.name = raw_field(walk, __u64, layout->code_name);
    walk->code.path = raw_field(walk, __u64, layout->code_path);
    walk->code.lines = raw_field(walk, __u64, layout->code_lines);

    if (walk->code.path != walk->last_path) {
        walk->digest = first_digest(capture, walk);
        if (digest_string(capture, walk, walk->code.path))
            return 1;
        walk->last_path = walk->code.path;
        walk->last_path_digest = walk->digest;
    }
    walk->digest = python_mix(python_mix(walk->last_path_digest, code), piece->first_line);
    if (digest_string(capture, walk, walk->code.name))
        return 1;
    open_bytes(capture, walk, layout, walk->code.lines);
    piece->lines_size = walk->text.size;
    run_step(capture, py_digest_text);
    walk->last_code = piece->key = walk->digest;
    return 0;
}

/* Sets `last_code` to the key of the code, and returns false if there is no code object there. */
static __always_inline bool learn_code(struct capture *capture, struct python_walk *walk,
                                       __u64 code)
{
    /* Within one sample an address does name one object, which makes recursion cheap. */
    __u64 index = (code >> 4 ^ code >> 8) % PYTHON_RECENT_CODES;
    if (walk->recent_codes[index].addr == code) {
        walk->last_code = walk->recent_codes[index].key;
        return code != 0;
    }
    walk->object = code;
    if (run_step(capture, py_identify_code))
        return false;
    __u64 key = walk->last_code;
    walk->recent_codes[index].addr = code;
    walk->recent_codes[index].key = key;
    __u64 *slot = sent_slot(key);
    if (slot && *slot != key && !run_step(capture, py_send_code))
        *slot = key;
    return true;
}
