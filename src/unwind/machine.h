/* What a step of the walk works on: one frame's registers, and the copied stack. */
#pragma once

#include "unwind/unwind.h"

#define REGISTER_BIT(number) (UINT32_C(1) << (number))

enum {
    ALL_REGISTERS = REGISTER_BIT(REGISTER_COUNT) - 1,
    CALLEE_SAVED_REGISTERS = REGISTER_BIT(REGISTER_BX) | REGISTER_BIT(REGISTER_BP) |
                             REGISTER_BIT(REGISTER_R12) | REGISTER_BIT(REGISTER_R13) |
                             REGISTER_BIT(REGISTER_R14) | REGISTER_BIT(REGISTER_R15),
    CALLEE_SAVED_COUNT = 6,
    WORD_SIZE = 8,
    SIGNAL_REGISTERS_OFFSET = 40, /* of uc_mcontext in the kernel's struct ucontext */
    SIGNAL_SP_OFFSET = SIGNAL_REGISTERS_OFFSET + 15 * WORD_SIZE,
    CALL_ALIGNMENT = 16, /* of the stack pointer, before a call that a compiler makes */
};

static const uint8_t callee_saved[CALLEE_SAVED_COUNT] = {
    REGISTER_BX, REGISTER_BP, REGISTER_R12, REGISTER_R13, REGISTER_R14, REGISTER_R15,
};

struct registers {
    uint64_t values[REGISTER_COUNT];
    uint32_t known;   /* a bit for each register */
    bool interrupted; /* REGISTER_IP is the next instruction to run, not a return address */
};

static inline bool registers_get(const struct registers *registers, uint64_t number,
                                 uint64_t *value)
{
    if (number >= REGISTER_COUNT || !(registers->known & REGISTER_BIT(number)))
        return false;
    *value = registers->values[number];
    return true;
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= REGISTER_BIT(number);
}

struct stack_memory {
    struct stack_bytes recent; /* the run that the last read was in */
    const struct stack_bytes *runs;
    size_t run_count;
    bool missed; /* a read asked for bytes that were not copied */
    uint64_t missed_addr;
};

/* The slow path of stack_read. It also joins bytes from neighbouring runs. */
bool stack_read_any_run(struct stack_memory *stack, uint64_t addr, uint64_t *word);

static inline bool stack_read(struct stack_memory *stack, uint64_t addr, uint64_t *word)
{
    uint64_t offset = addr - stack->recent.start_addr;
    if (offset >= stack->recent.size || stack->recent.size - offset < WORD_SIZE)
        return stack_read_any_run(stack, addr, word);
    memcpy(word, stack->recent.bytes + offset, WORD_SIZE);
    return true;
}
