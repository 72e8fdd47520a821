/* Reads and writes protobuf's wire format. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
    WIRE_FIXED32 = 5,
};

struct wire_field {
    uint64_t number;
    enum wire_type type;
    uint64_t value; /* 0 for WIRE_BYTES */
    struct cursor
        body; /* the bytes; for a varint its own, so that it reads as a packed list of one */
};

/* False at the end of the message, and with `in->failed` set where it is broken. */
bool wire_next(struct cursor *in, struct wire_field *field);

static inline void wire_add_varint(struct buffer *out, uint64_t value)
{
    vec_reserve(out, 10);
    for (; value >= 0x80; value >>= 7)
        out->items[out->len++] = (char)(value | 0x80);
    out->items[out->len++] = (char)value;
}

/* Zero is the default, and is left out. */
void wire_add_number(struct buffer *out, unsigned field, uint64_t value);
void wire_add_bytes(struct buffer *out, unsigned field, const void *bytes, size_t size);
/* What is added between these two is the field's body: a message or a packed list. */
size_t wire_open(struct buffer *out, unsigned field);
void wire_close(struct buffer *out, size_t opened);

/* Maps differences of either sign to small numbers. Both wrap around. */
static inline uint64_t wire_from_difference(int64_t value, int64_t previous)
{
    uint64_t difference = (uint64_t)value - (uint64_t)previous;
    return difference << 1 ^ -(difference >> 63);
}

static inline int64_t wire_apply_difference(uint64_t encoded, int64_t previous)
{
    return (int64_t)((uint64_t)previous + (encoded >> 1 ^ -(encoded & 1)));
}
