/* Finds stack bytes among a sample's chunks. */
#include "unwind/stack_memory.h"

static const struct stack_chunk *find_chunk(const struct stack_memory *stack, uint64_t addr)
{
    for (size_t i = 0; i < stack->chunk_count; i++)
        if (addr - stack->chunks[i].start_addr < stack->chunks[i].size)
            return &stack->chunks[i];
    return NULL;
}

bool stack_read_any_chunk(struct stack_memory *stack, uint64_t addr, uint64_t *word)
{
    uint8_t bytes[WORD_SIZE];
    for (size_t done = 0; done < WORD_SIZE;) {
        const struct stack_chunk *chunk = find_chunk(stack, addr + done);
        if (!chunk) {
            stack->missed = true;
            stack->missed_addr = addr;
            return false;
        }
        size_t offset = addr + done - chunk->start_addr;
        size_t size =
            chunk->size - offset < WORD_SIZE - done ? chunk->size - offset : WORD_SIZE - done;
        memcpy(bytes + done, chunk->bytes + offset, size);
        done += size;
        stack->recent = *chunk;
    }
    memcpy(word, bytes, WORD_SIZE);
    return true;
}
