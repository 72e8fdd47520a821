/* Reads the packed numbers of HotSpot's scopes and line tables. */
#pragma once

#include "base/cursor.h"

/*
 * Each byte counts 64 times as much as the one before, and one below 192 is the last. From version
 * 20 on, each has 1 added, so that none is zero.
 */
static inline uint32_t cursor_packed(struct cursor *in, uint32_t version)
{
    uint32_t sum = 0;
    for (unsigned shift = 0; shift <= 24; shift += 6) {
        uint32_t byte = cursor_u8(in);
        sum += (byte - (version >= 20)) << shift;
        if (byte < 192)
            break;
    }
    return sum;
}

/* In two's complement. The lowest bit of the packed number is the sign. */
static inline uint32_t cursor_packed_signed(struct cursor *in, uint32_t version)
{
    uint32_t packed = cursor_packed(in, version);
    return packed >> 1 ^ -(packed & 1);
}
