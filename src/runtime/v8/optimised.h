/* Reads the positions and the inlined calls of code from Maglev or TurboFan. */
#pragma once

#include "runtime/v8/compiled.h"
#include "runtime/v8/functions.h"

/* A function that the code refers to, until heap_confirm has said whether to believe it. */
struct mentioned {
    uint64_t shared;
    struct function_draft draft;
    bool has_rows;
    vec_position_row rows; /* of its bytecode, where those are needed */
};

/* A zeroed one is empty. */
struct mentions {
    VEC(struct mentioned) functions; /* the code's own is the first */
    vec_u32 of_calls;                /* for each of the code's calls, an index into those */
};

void mentions_free(struct mentions *mentions);

/* `object` is the Code. This fills in the tables of `code`, but for the functions of its calls. */
bool optimised_read(struct compiled *code, struct mentions *mentions, struct isolate *isolate,
                    struct heap *heap, uint64_t object, struct cursor positions);
