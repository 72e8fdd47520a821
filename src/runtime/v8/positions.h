/* Decodes the tables that lead from a place in code to one in the source. */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"
#include "runtime/v8/engine.h"

#define NO_POSITION UINT32_MAX

struct position {
    uint32_t offset;   /* in the script, in UTF-16 units; or NO_POSITION */
    uint32_t inlining; /* the number of the inlined call that it lies in, from 1; or 0 */
};

struct position_row {
    uint32_t code_offset; /* it holds from here to the next row's */
    struct position position;
};

typedef VEC(struct position_row) vec_position_row;

struct position position_of_bits(uint64_t bits);

/* These append, and return false for a table that makes no sense. */
bool positions_decode(const struct v8_layout *layout, struct cursor table, vec_position_row *rows);
/* Baseline code has the size of each bytecode's instructions, and the bytecode has the rows. */
bool positions_of_baseline(const struct engine *engine, struct cursor sizes, struct cursor bytecode,
                           const vec_position_row *bytecode_rows, vec_position_row *rows);

/* NO_POSITION before the first row, where a function is being entered. */
struct position positions_find(const vec_position_row *rows, uint32_t code_offset);
