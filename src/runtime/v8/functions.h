/* Learns the names of functions and scripts, and where their lines are. */
#pragma once

#include "runtime/v8/isolate.h"

/* `in` has the texts that follow `names` in a piece. */
void functions_add_names(struct isolate *isolate, const struct v8_names *names, struct cursor in);

/* What a SharedFunctionInfo says, before heap_confirm has said whether to believe it. */
struct function_draft {
    struct v8_key key;
    uint64_t script;
    char *name, *path; /* NULL if they are known already */
    uint32_t start_position;
};

bool function_draft_read(struct function_draft *draft, struct heap *heap, struct isolate *isolate,
                         uint64_t shared);
/* Its function, now with a name, and with its script queued. NULL at the limit. */
struct function *function_draft_accept(struct function_draft *draft, struct isolate *isolate);
void function_draft_free(struct function_draft *draft);

/* The function's bytecode, or 0 if it has none. It needs heap_confirm. */
uint64_t shared_bytecode(struct heap *heap, uint64_t shared);
bool bytecode_read_rows(struct heap *heap, uint64_t bytecode, vec_position_row *rows);

/* These read from where the object was last seen, and return false if it is no longer there. */
bool function_read(struct function *function, struct heap *heap, struct isolate *isolate);
/* Counts the lines of one more stretch. The source itself is not kept. */
bool script_read_some(struct script *script, struct heap *heap, struct isolate *isolate);

/* From 1. It is 0 if that part of the source has not been read. */
uint32_t script_line_at(const struct script *script, uint32_t position);
