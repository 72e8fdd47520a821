/* Turns each kind of line table into ranges of instructions. */
#include "runtime/python/lines.h"

#include "base/search.h"

/* The kinds of entry in the location table of 3.11 and later. Those below 10 keep the line. */
enum {
    LOCATION_ONE_LINE = 10, /* to 12: the line grows by 0 to 2 */
    LOCATION_NO_COLUMNS = 13,
    LOCATION_LONG = 14,
    LOCATION_NONE = 15,
};

enum {
    NO_LINE_DELTA = -128,
    INSTRUCTION_SIZE = 2,
};

static void add_range(python_lines *lines, uint32_t end, int64_t line)
{
    uint32_t known = line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
    if (lines->len && lines->items[lines->len - 1].line == known)
        lines->items[lines->len - 1].end = end;
    else
        vec_push(lines, (struct python_line_range){ end, known });
}

/* Up to 3.9: pairs that say how far on the next line starts, and by how much it differs. */
static void decode_lnotab(python_lines *lines, struct cursor in, int64_t line)
{
    uint32_t end = 0;
    while (in.left >= 2) {
        end += cursor_u8(&in);
        add_range(lines, end, line);
        line += (int8_t)cursor_u8(&in);
    }
    add_range(lines, UINT32_MAX, line);
}

/* 3.10: pairs that give a range's size and its own line. */
static void decode_ranges(python_lines *lines, struct cursor in, int64_t line)
{
    uint32_t end = 0;
    while (in.left >= 2) {
        end += cursor_u8(&in);
        int delta = (int)(int8_t)cursor_u8(&in);
        if (delta != NO_LINE_DELTA)
            line += delta;
        add_range(lines, end, delta == NO_LINE_DELTA ? 0 : line);
    }
}

/* Six bits a byte, the least first; the lowest bit of the whole is the sign. */
static int64_t take_signed_varint(struct cursor *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 36; shift += 6) {
        uint8_t byte = cursor_u8(in);
        value |= (uint64_t)(byte & 0x3f) << shift;
        if (!(byte & 0x40))
            return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
    }
    cursor_fail(in);
    return 0;
}

/* From 3.11. Only an entry's first byte has its top bit set, so columns need no decoding. */
static void decode_locations(python_lines *lines, struct cursor in, int64_t line)
{
    uint32_t end = 0;
    while (in.left) {
        uint8_t first = cursor_u8(&in);
        if (!(first & 0x80))
            continue;
        unsigned kind = first >> 3 & 0xf;
        if (kind == LOCATION_NO_COLUMNS || kind == LOCATION_LONG)
            line += take_signed_varint(&in);
        else if (kind >= LOCATION_ONE_LINE && kind != LOCATION_NONE)
            line += kind - LOCATION_ONE_LINE;
        if (in.failed)
            return;
        end += ((first & 7U) + 1) * INSTRUCTION_SIZE;
        add_range(lines, end, kind == LOCATION_NONE ? 0 : line);
    }
}

void python_lines_decode(python_lines *lines, struct cursor table, unsigned minor,
                         int32_t first_line)
{
    if (minor >= 11)
        decode_locations(lines, table, first_line);
    else if (minor == 10)
        decode_ranges(lines, table, first_line);
    else
        decode_lnotab(lines, table, first_line);
}

uint32_t python_lines_find(const python_lines *lines, uint32_t instruction)
{
    size_t at = partition_point(i, lines->len, lines->items[i].end <= instruction);
    return at < lines->len ? lines->items[at].line : 0;
}
