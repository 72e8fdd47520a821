/* One frame's registers, as far as they are known. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "arch_abi.h"

#define ALL_REGISTERS (REGISTER_BIT(REGISTER_COUNT) - 1)

static const uint8_t callee_saved[CALLEE_SAVED_COUNT] = { CALLEE_SAVED_LIST };

struct registers {
    uint64_t values[REGISTER_COUNT];
    uint64_t known;   /* a bit for each register */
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
