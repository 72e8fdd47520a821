/* Recognises a file that holds V8, and learns its layout. */
#pragma once

#include "runtime/v8/abi.h"
#include "runtime/walked_file.h"

enum {
    OPERAND_SCALES = 3,
    MAX_BYTECODES = 256,
};

/* All that reading a heap needs of the file. */
struct engine {
    struct v8_layout layout;
    uint8_t bytecode_sizes[OPERAND_SCALES][MAX_BYTECODES]; /* 0 where unknown */
};

extern const struct walked_language v8_language;

bool v8_recognise(struct binary *binary, struct interpreter_file *file);
/* NULL unless the file holds a V8 that can be read. It lasts as long as the file. */
const struct engine *engine_of(struct binary *binary);
/* Whether code in such a file is one of V8's built-in stubs, which have no unwind entries. */
bool engine_is_stub(struct binary *binary, uint64_t vaddr);
