/* Copies compiled code with its tables, so that a later sample in it needs no living process. */
#pragma once

#include "runtime/v8/isolate.h"

enum tier {
    TIER_INTERPRETED, /* a function's own copy of the interpreter's entry */
    TIER_BASELINE,
    TIER_MAGLEV,
    TIER_TURBOFAN,
    TIER_REGEXP,
};

struct inlined_call {
    struct function *function;
    struct position call; /* in the caller */
};

struct compiled {
    enum tier tier;
    struct function *owner; /* the isolate's `ownerless` for a regular expression */
    uint64_t start_addr;
    uint32_t size;
    uint8_t *bytes; /* with V8_DIGEST_REACH more on both sides; NULL once it is replaced */

    vec_position_row rows;
    VEC(struct inlined_call) calls;
    /* From here on lie the exits to the interpreter, in place of which V8 has such callers return.
     */
    uint32_t exits_offset;
    vec_u32 exit_origins; /* for each, the return address that it stands for; or 0 */
};

/* A frame in compiled code. */
struct code_query {
    uint64_t addr;   /* of the instruction for a leaf, or else the return address */
    uint64_t digest; /* of the instructions there at the tick; 0 if there is none */
    /* The frame's function; or for code without a frame those that it may be; or NULL. */
    struct function *owners[2];
    uint32_t is_leaf;
    uint32_t has_frame;
};

void compiled_free(struct compiled *code);

/* Among those that were read. NULL if none fits. */
struct compiled *compiled_find(struct isolate *isolate, const struct code_query *query);
/* Reads it from the process. Or else it returns NULL, and says whether it lies in no object. */
struct compiled *compiled_read(struct isolate *isolate, struct heap *heap,
                               const struct code_query *query, bool *is_foreign);

/* False in code that V8 is leaving for good, where the inlined calls are unknown. */
bool compiled_position(const struct compiled *code, const struct code_query *query,
                       struct position *position);
