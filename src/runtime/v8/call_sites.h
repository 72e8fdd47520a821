/*
 * Decodes what Maglev's code keeps for leaving it after a call: a table of the calls, and for each
 * a list of the interpreter's frames to build. Up to V8 13 that is all that tells of inlined calls.
 */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"

enum {
    CALL_TABLE_HEADER_SIZE = 16,
    MAX_CALL_SITES = 1 << 14,
};

enum call_form {
    CALLS_UNKNOWN,
    CALLS_FROM_13,
    CALLS_OF_12_9,
};

struct call_site {
    uint32_t return_offset;
    uint32_t exit; /* its number among the code's exits */
};

struct interpreter_frame {
    int32_t literal;         /* the index of its function among the code's literals */
    int32_t bytecode_offset; /* -1 at the function's entry */
};

typedef VEC(struct call_site) vec_call_site;
typedef VEC(struct interpreter_frame) vec_interpreter_frame;

/* The size of the whole table, given its header. 0 if that makes no sense. */
size_t call_table_size(enum call_form form, struct cursor header);
/* Appends the calls that have an exit, in order. */
bool call_table_decode(enum call_form form, struct cursor table, vec_call_site *sites);

/*
 * Replaces `frames` with those of the list at `start`, the outermost first. It takes each step from
 * `steps_left`, and fails when none is left.
 */
bool frame_list_decode(enum call_form form, struct cursor lists, uint32_t start,
                       vec_interpreter_frame *frames, uint32_t *steps_left);
