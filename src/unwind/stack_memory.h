/* Reads words from the stack bytes that BPF copied. */
#pragma once

#include "unwind/unwind.h"

enum {
    WORD_SIZE = 8,
};

struct stack_memory {
    struct stack_chunk recent; /* the chunk that the last read was in */
    const struct stack_chunk *chunks;
    size_t chunk_count;
    bool missed; /* a read asked for bytes that were not copied */
    uint64_t missed_addr;
};

/* The slow path of stack_read. It also joins bytes from neighbouring chunks. */
bool stack_read_any_chunk(struct stack_memory *stack, uint64_t addr, uint64_t *word);

static inline bool stack_read(struct stack_memory *stack, uint64_t addr, uint64_t *word)
{
    uint64_t offset = addr - stack->recent.start_addr;
    if (offset >= stack->recent.size || stack->recent.size - offset < WORD_SIZE)
        return stack_read_any_chunk(stack, addr, word);
    memcpy(word, stack->recent.bytes + offset, WORD_SIZE);
    return true;
}
