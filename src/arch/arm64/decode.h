/* Tells what an A64 instruction does to the general registers and to the flow of control. */
#pragma once

#include "arch_abi.h"
#include "unwind/code.h"

enum a64_operation {
    A64_OTHER,
    A64_PADDING,
    A64_MOVE,         /* target = source + offset */
    A64_CONSTANT,     /* target = offset */
    A64_ADDRESS,      /* the same, where that is an address or its page */
    A64_ADD_REGISTER, /* target = source + second * offset, which is 1 or -1 */
    /* These go through `source` + `offset`. `target` and `second` are the whole registers that are
     * loaded or stored; a part of one, or a vector, counts as none. */
    A64_LOAD,
    A64_STORE,
    A64_SYSTEM_CALL,
    /* All from here on may lead elsewhere: to the address `offset`, or to that in `source`. */
    A64_BRANCH,
    A64_CALL,
    A64_CALL_INDIRECT,
    A64_JUMP,
    A64_JUMP_INDIRECT,
    A64_RETURN,
    A64_STOP,
};

enum {
    A64_SIZE = 4,
    A64_NO_REGISTER = REGISTER_IP, /* also stands for the zero register */
    A64_FRAME_RECORD_SIZE = 16,    /* the caller's frame pointer, and the return address */
};

struct a64_instruction {
    enum a64_operation operation;
    uint32_t word;
    uint8_t target, second, source;
    int64_t offset;
    int64_t writeback;  /* what a load or a store then adds to `source` */
    uint64_t clobbered; /* a bit for each register that changes in some other way */
};

struct a64_instruction a64_decode(uint32_t word, uint64_t addr);
/* False if the code has no such word. */
bool a64_decode_at(const struct code *code, uint64_t addr, struct a64_instruction *instruction);
/* Gives 0, which is no valid instruction, if there is none. */
uint32_t a64_word_at(const struct code *code, uint64_t addr);

/* A bit for each register that it changes, but for what a call does. */
uint64_t a64_written(const struct a64_instruction *instruction);

static inline bool a64_may_lead_elsewhere(const struct a64_instruction *instruction)
{
    return instruction->operation >= A64_BRANCH;
}

static inline bool a64_is_call(const struct a64_instruction *instruction)
{
    return instruction->operation == A64_CALL || instruction->operation == A64_CALL_INDIRECT;
}

/* Whether it loads or stores the frame pointer and the link register as a pair. */
static inline bool a64_moves_frame_record(const struct a64_instruction *instruction,
                                          enum a64_operation operation)
{
    return instruction->operation == operation && instruction->target == REGISTER_FP &&
           instruction->second == REGISTER_LR;
}
