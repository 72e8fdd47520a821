/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Sends labels with a sample, at any time before the sample itself. Give the scratch part a key,
 * then send it with a value. User space cleans and bounds both; see tally/target_labels.h.
 */
#pragma once

#include "capture.h"

#include "abi/labels.h"

DEFINE_PER_CPU(label_scratch, struct label_part);

/* Unrolled, so that the object needs no map of constants. */
#define label_copy_literal(to, literal)                                                   \
    ({                                                                                    \
        _Pragma("unroll") for (unsigned i_ = 0; i_ + 1 < sizeof(literal); i_++)(to)[i_] = \
            (literal)[i_];                                                                \
        sizeof(literal) - 1;                                                              \
    })

#define label_set_key(label, literal) \
    ((label)->key_size = label_copy_literal((label)->key, literal))

/* Takes the key from the target's memory. Returns as read_user does. */
static __always_inline long label_read_key(const struct capture *capture, struct label_part *label,
                                           __u64 addr, __u64 size)
{
    barrier_var(size);
    if (size > LABEL_KEY_ROOM)
        size = LABEL_KEY_ROOM;
    label->key_size = size;
    return read_user(capture, label->key, size, addr);
}

/* Sends the first `size` bytes of the part's value. Returns as ring_send does. */
static __always_inline long label_send(const struct capture *capture, struct label_part *label,
                                       enum label_encoding encoding, __u64 size)
{
    barrier_var(size);
    if (size > LABEL_VALUE_ROOM)
        size = LABEL_VALUE_ROOM;
    label->encoding = encoding;
    return send_part(capture, label, offsetof(struct label_part, value) + size, RECORD_LABEL_PART);
}

/* The same for a value in the target's memory. */
static __always_inline long label_send_from(const struct capture *capture, struct label_part *label,
                                            enum label_encoding encoding, __u64 addr, __u64 size)
{
    barrier_var(size);
    if (size > LABEL_VALUE_ROOM)
        size = LABEL_VALUE_ROOM;
    if (read_user(capture, label->value, size, addr)) {
        encoding = LABEL_UNREADABLE;
        size = 0;
    }
    return label_send(capture, label, encoding, size);
}
