/* Evaluates the DWARF expressions that unwind entries hold. */
#pragma once

#include "unwind/registers.h"
#include "unwind/stack_memory.h"

struct expression_context {
    const struct registers *registers;
    struct stack_memory *stack;
    uint64_t bias; /* of the file, for DW_OP_addr */
    uint64_t cfa;
    bool has_cfa; /* then it is the first value on the stack */
};

/* False if it is malformed, runs for too long, or needs a register or memory that is unknown. */
bool expression_evaluate(struct cursor expression, const struct expression_context *context,
                         uint64_t *result);
