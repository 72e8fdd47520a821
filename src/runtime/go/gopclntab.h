/* Reads the tables that Go's linker leaves even in a stripped program, from Go 1.16 on. */
#pragma once

#include "symbols/hooks.h"

struct gopclntab;

/* Flags that Go 1.17 and newer give a function. */
enum go_function_flag {
    GO_FUNCTION_TOP_FRAME = 1, /* nothing calls it */
    GO_FUNCTION_WRITES_SP = 2, /* its frame size does not tell where its caller is */
};

struct go_function {
    uint64_t start_vaddr, end_vaddr;
    const char *name;
    uint32_t flags;
    struct cursor record; /* for this reader's own use */
};

/*
 * The file's tables, or NULL if it has none, or they fail a check of their layout. They and their
 * strings last as long as the binary.
 */
const struct gopclntab *gopclntab_of(struct binary *binary);

bool gopclntab_find(const struct gopclntab *table, uint64_t vaddr, struct go_function *function);
/* In the order of their addresses. False past the last. */
bool gopclntab_function_at(const struct gopclntab *table, uint32_t index,
                           struct go_function *function);
/* Slow. It passes over the compiler's adapters, which bear the names of what they call. */
bool gopclntab_find_by_name(const struct gopclntab *table, const char *name,
                            struct go_function *function);
bool gopclntab_is_adapter(const struct gopclntab *table, const struct go_function *function);

/* How far the stack pointer at `vaddr` lies below the function's return address. */
bool gopclntab_frame_size(const struct gopclntab *table, const struct go_function *function,
                          uint64_t vaddr, int32_t *size);

/*
 * The source locations of an instruction: the innermost inlined function first, `function` itself
 * last. Returns how many it wrote, or 0 if the instruction was inlined and the tree of inlined
 * calls fails a check. `capacity` must not be 0.
 */
size_t gopclntab_locate(const struct gopclntab *table, const struct go_function *function,
                        uint64_t vaddr, struct code_location *locations, size_t capacity);
