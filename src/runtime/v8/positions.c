/* Each row of a table holds what has changed since the last. */
#include "runtime/v8/positions.h"

#include "base/search.h"

enum {
    OFFSET_BITS = 30,
    INLINING_BITS = 16,
    PREFIX_COUNT = 4, /* the first bytecodes, which widen the next one's operands */
};

struct position position_of_bits(uint64_t bits)
{
    /* The lowest bit marks a line of V8's own source. */
    uint32_t offset = bits & 1 ? 0 : bits >> 1 & ((1U << OFFSET_BITS) - 1);
    return (struct position){ offset ? offset - 1 : NO_POSITION,
                              bits >> (1 + OFFSET_BITS) & ((1U << INLINING_BITS) - 1) };
}

bool positions_decode(const struct v8_layout *layout, struct cursor table, vec_position_row *rows)
{
    uint64_t code_offset = 0, bits = 0;
    while (table.left) {
        uint64_t step = cursor_varint(&table) >> layout->position_flag_bits;
        uint64_t change = cursor_varint(&table);
        bits += change >> 1 ^ -(change & 1);
        code_offset += step;
        if (table.failed || step > INT32_MAX || code_offset > INT32_MAX)
            return false;
        /* The offsets count from -1, which stands for the function's entry. */
        vec_push(rows, { code_offset ? (uint32_t)code_offset - 1 : 0, position_of_bits(bits) });
    }
    return !table.failed;
}

/* 0 if it is unknown. */
static size_t bytecode_size(const struct engine *engine, struct cursor at)
{
    uint8_t first = cursor_u8(&at);
    if (first >= PREFIX_COUNT)
        return engine->bytecode_sizes[0][first];
    size_t size = engine->bytecode_sizes[1 + first % 2][cursor_u8(&at)];
    return size && !at.failed ? 1 + size : 0;
}

bool positions_of_baseline(const struct engine *engine, struct cursor sizes, struct cursor bytecode,
                           const vec_position_row *bytecode_rows, vec_position_row *rows)
{
    uint64_t code_offset = cursor_varint(&sizes); /* past the prologue */
    uint32_t last = NO_POSITION;
    for (uint32_t offset = 0; bytecode.left;) {
        size_t size = bytecode_size(engine, bytecode);
        if (!size || sizes.failed || code_offset > INT32_MAX)
            return false;
        struct position position = { positions_find(bytecode_rows, offset).offset };
        if (position.offset != last)
            vec_push(rows, { (uint32_t)code_offset, position });
        last = position.offset;
        code_offset += (uint32_t)cursor_varint(&sizes);
        cursor_skip(&bytecode, size);
        offset += (uint32_t)size;
    }
    return !sizes.left && !sizes.failed && !bytecode.failed;
}

struct position positions_find(const vec_position_row *rows, uint32_t code_offset)
{
    size_t after = partition_point(i, rows->len, rows->items[i].code_offset <= code_offset);
    return after ? rows->items[after - 1].position : (struct position){ NO_POSITION };
}
