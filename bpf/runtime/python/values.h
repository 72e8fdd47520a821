/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Sends a Python object as the value of a label, as far as it has a text without running code. */
#pragma once

#include "runtime/python/objects.h"

#include "labels.h"

enum {
    PYTHON_TYPE_IS_INT = 1 << 24,
    PYTHON_TYPE_IS_BYTES = 1 << 27,
    PYTHON_DIGIT_BITS = 30,
    PYTHON_MAX_DIGITS = 5, /* of which 128 bits are used */
    PYTHON_TYPE_NAME_SIZE = 64,
};

/*
 * Puts the magnitude of the int at `object` into the label, and sets `left` if it is negative.
 * Fails for one that needs more than 128 bits.
 */
DEFINE_PYTHON_STEP(py_read_int)
{
    struct label_part *label = only_value(&label_scratch);
    __s64 size = read_word(capture, walk->object + layout->bytes_size);
    bool is_tagged = layout->minor >= 12;
    walk->left = is_tagged ? (size & 3) == 2 : size < 0;
    __u64 count = is_tagged ? size >> 3 : size < 0 ? -size : size;
    __u32 *digits = (__u32 *)walk->words;
    walk->words[0] = walk->words[1] = walk->words[2] = 0;
    barrier_var(count);
    if (!label || count > PYTHON_MAX_DIGITS ||
        read_user(capture, digits, count * sizeof(*digits), walk->object + layout->int_digits) ||
        digits[4] >> (128 - 4 * PYTHON_DIGIT_BITS))
        return 1;
    struct label_number *number = (void *)label->value;
    number->low = digits[0] | (__u64)digits[1] << 30 | (__u64)digits[2] << 60;
    number->high = digits[2] >> 4 | (__u64)digits[3] << 26 | (__u64)digits[4] << 56;
    return 0;
}

/* Whether the name of a type, which the label holds as its value, is that one of under 16 bytes. */
#define holds_name(label, literal)                               \
    (((__u64 *)(label)->value)[0] == literal_word(literal, 0) && \
     ((__u64 *)(label)->value)[1] == literal_word(literal, 8))

/* Leaves the name in the label's value, padded with zeros, and its length in `cursor`. */
DEFINE_PYTHON_STEP(py_end_type_name)
{
    struct label_part *label = only_value(&label_scratch);
    __u8 letter = walk->raw[walk->cursor % PYTHON_TYPE_NAME_SIZE];
    if (!label || !letter)
        return 1;
    label->value[walk->cursor++ % PYTHON_TYPE_NAME_SIZE] = letter;
    return 0;
}

static __always_inline void read_type_name(struct capture *capture, struct python_walk *walk,
                                           struct label_part *label, __u64 name)
{
    __builtin_memset((__u64 *)label->value, 0, 2 * sizeof(__u64));
    walk->cursor = 0;
    /* The next page may be absent. */
    __u64 size = PAGE_SIZE - name % PAGE_SIZE;
    __builtin_memset(walk->raw, 0, PYTHON_TYPE_NAME_SIZE);
    if (!read_raw(capture, walk, name, PYTHON_TYPE_NAME_SIZE) ||
        (size < PYTHON_TYPE_NAME_SIZE && !read_raw(capture, walk, name, size)))
        repeat(capture, py_end_type_name, PYTHON_TYPE_NAME_SIZE);
}

static __always_inline __u64 type_flags_of(const struct capture *capture,
                                           const struct python_layout *layout, __u64 object)
{
    __u64 type = may_be_pointer(object) ? read_word(capture, object + layout->object_type) : 0;
    return may_be_pointer(type) ? read_word(capture, type + layout->type_flags) : 0;
}

/* For what is neither a str nor bytes. `found` has the flags of its type. */
DEFINE_PYTHON_STEP(py_send_other_value)
{
    struct label_part *label = only_value(&label_scratch);
    if (!label)
        return 1;
    __u64 object = walk->object, body = object + layout->object_size;
    __u64 type = read_word(capture, object + layout->object_type);
    read_type_name(capture, walk, label, read_word(capture, type + layout->type_name));
    enum label_encoding encoding = walk->cursor ? LABEL_AS_TYPE : LABEL_UNREADABLE;
    __u64 size = walk->cursor;
    if (holds_name(label, "NoneType")) {
        encoding = LABEL_AS_UTF8;
        size = sizeof("None") - 1;
    } else if (holds_name(label, "float")) {
        return label_send_from(capture, label, LABEL_AS_DOUBLE, body, sizeof(double)) != 0;
    } else if (holds_name(label, "UUID")) {
        /* Its first slot is its number. */
        walk->object = read_word(capture, body);
        if (type_flags_of(capture, layout, walk->object) & PYTHON_TYPE_IS_INT &&
            !run_step(capture, py_read_int)) {
            encoding = LABEL_AS_UUID;
            size = sizeof(struct label_number);
        }
    } else if (walk->found & PYTHON_TYPE_IS_INT) {
        bool is_bool = holds_name(label, "bool");
        if (!run_step(capture, py_read_int)) {
            encoding = is_bool ? LABEL_AS_UTF8 : LABEL_AS_NUMBER;
            label->value[sizeof(struct label_number)] = '-';
            size = !is_bool          ? sizeof(struct label_number) + walk->left
                   : label->value[0] ? label_copy_literal(label->value, "True")
                                     : label_copy_literal(label->value, "False");
        }
    }
    return label_send(capture, label, encoding, size) != 0;
}

/* Sends `object` under the key that the label has. Returns 0 unless the ring is full. */
DEFINE_PYTHON_STEP(py_send_value)
{
    struct label_part *label = only_value(&label_scratch);
    if (!label)
        return 1;
    __u64 flags = walk->found = type_flags_of(capture, layout, walk->object);
    if (!(flags & (PYTHON_TYPE_IS_STRING | PYTHON_TYPE_IS_BYTES)))
        return run_step(capture, py_send_other_value);
    enum label_encoding encoding = LABEL_AS_UTF8;
    if (flags & PYTHON_TYPE_IS_BYTES)
        open_bytes(capture, walk, layout, walk->object);
    else
        encoding = run_step(capture, py_open_string) ? LABEL_UNREADABLE : walk->text.char_size;
    return label_send_from(capture, label, encoding, walk->text.addr, walk->text.size) != 0;
}
