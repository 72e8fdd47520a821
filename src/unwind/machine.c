/* Finds stack bytes among a sample's runs. */
#include "unwind/machine.h"

static const struct stack_bytes *find_run(const struct stack_memory *stack, uint64_t addr)
{
    for (size_t i = 0; i < stack->run_count; i++)
        if (addr - stack->runs[i].start_addr < stack->runs[i].size)
            return &stack->runs[i];
    return NULL;
}

bool stack_read_any_run(struct stack_memory *stack, uint64_t addr, uint64_t *word)
{
    uint8_t bytes[WORD_SIZE];
    for (size_t done = 0; done < WORD_SIZE;) {
        const struct stack_bytes *run = find_run(stack, addr + done);
        if (!run) {
            stack->missed = true;
            stack->missed_addr = addr;
            return false;
        }
        size_t offset = addr + done - run->start_addr;
        size_t size = run->size - offset < WORD_SIZE - done ? run->size - offset : WORD_SIZE - done;
        memcpy(bytes + done, run->bytes + offset, size);
        done += size;
        stack->recent = *run;
    }
    memcpy(word, bytes, WORD_SIZE);
    return true;
}
