/* Decodes x86-64 instructions as far as unwinding needs: length, flow, and effect on registers. */
#pragma once

#include "unwind/code.h"
#include "unwind/registers.h"

enum x86_operation {
    X86_OTHER,
    X86_PADDING,
    X86_MOVE,  /* target = source + offset */
    X86_LOAD,  /* target = the word at source + offset */
    X86_STORE, /* the word at target + offset = source */
    X86_PUSH,  /* of source */
    X86_POP,   /* into target */
    X86_LEAVE,
    X86_ADD,  /* of two registers, as before a jump through a table */
    X86_CALL, /* `offset` counts from the next instruction, also for the two below */
    X86_JUMP,
    X86_BRANCH,
    X86_CALL_INDIRECT,
    X86_JUMP_SLOT, /* through a pointer at a fixed address, as in a PLT stub */
    X86_JUMP_INDIRECT,
    X86_JUMP_TABLE, /* through an array of pointers */
    X86_RETURN,
    X86_STOP, /* the next instruction is unknown, or there is none */
};

enum {
    X86_NO_REGISTER = REGISTER_COUNT,
    X86_MAX_CALL_SIZE = 7, /* without its prefixes */
};

struct x86_instruction {
    enum x86_operation operation;
    uint8_t size;
    uint8_t target, source; /* numbered as in enum user_register */
    uint32_t clobbered;     /* a bit for each register that it writes in some other way */
    int64_t offset;
};

/* False if the bytes end first, or are no instruction. */
bool x86_decode(struct cursor code, struct x86_instruction *instruction);

/* Finds a call that ends where `code` ends. */
bool x86_decode_last_call(struct cursor code, struct x86_instruction *call);

static inline bool x86_decode_at(const struct code *code, uint64_t addr,
                                 struct x86_instruction *instruction)
{
    return x86_decode(code_at(code, addr), instruction);
}

/* The jump that ends a PLT's first entry, by which two words lie above the return address. */
bool x86_is_lazy_binding_jump(const struct code *code, uint64_t addr);
