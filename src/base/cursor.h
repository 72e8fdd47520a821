/*
 * The checked reader that all outside bytes go through. A read past the end gives zeros and sets
 * `failed`, which stays set, so a caller checks once after a run of reads. Numbers are
 * little-endian.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *next;
    size_t left;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    return (struct cursor){ .next = bytes, .left = size };
}

static inline void cursor_fail(struct cursor *in)
{
    in->failed = true;
    in->left = 0;
}

/* Splits off the next `size` bytes. */
static inline struct cursor cursor_take(struct cursor *in, uint64_t size)
{
    if (in->failed || size > in->left) {
        cursor_fail(in);
        return (struct cursor){ .failed = true };
    }
    struct cursor part = cursor_over(in->next, size);
    if (size)
        in->next += size;
    in->left -= size;
    return part;
}

static inline void cursor_skip(struct cursor *in, uint64_t size)
{
    cursor_take(in, size);
}

/* What lies from `offset` to the end. */
static inline struct cursor cursor_at(struct cursor in, uint64_t offset)
{
    cursor_skip(&in, offset);
    return in;
}

static inline bool cursor_starts_with(struct cursor in, const char *prefix)
{
    return in.left >= strlen(prefix) && memcmp(in.next, prefix, strlen(prefix)) == 0;
}

static inline void cursor_read(struct cursor *in, void *out, size_t size)
{
    struct cursor part = cursor_take(in, size);
    if (part.next)
        memcpy(out, part.next, size);
    else
        memset(out, 0, size);
}

#define CURSOR_NUMBER(name, type)                       \
    static inline type cursor_##name(struct cursor *in) \
    {                                                   \
        type value;                                     \
        cursor_read(in, &value, sizeof(value));         \
        return value;                                   \
    }
CURSOR_NUMBER(u8, uint8_t)
CURSOR_NUMBER(u16, uint16_t)
CURSOR_NUMBER(u32, uint32_t)
CURSOR_NUMBER(u64, uint64_t)
#undef CURSOR_NUMBER

/* Protobuf's varint, which is also DWARF's ULEB128. */
static inline uint64_t cursor_varint(struct cursor *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(in);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return value;
    }
    cursor_fail(in);
    return 0;
}

/* DWARF's SLEB128. */
static inline int64_t cursor_signed_varint(struct cursor *in)
{
    size_t left_before = in->left;
    uint64_t value = cursor_varint(in);
    size_t bits = 7 * (left_before - in->left);
    if (bits && bits < 64 && (value >> (bits - 1) & 1))
        value |= UINT64_MAX << bits;
    return (int64_t)value;
}

/* A NUL-terminated string, or "" if it does not end within the bytes. */
static inline const char *cursor_string(struct cursor *in)
{
    const uint8_t *end = in->left ? memchr(in->next, '\0', in->left) : NULL;
    if (!end) {
        cursor_fail(in);
        return "";
    }
    const char *text = (const char *)in->next;
    cursor_skip(in, (size_t)(end - in->next) + 1);
    return text;
}
