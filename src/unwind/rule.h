/* Says how to recover a caller's registers at one address. */
#pragma once

#include "unwind/registers.h"
#include "unwind/stack_memory.h"

enum rule_kind {
    RULE_NONE,
    RULE_OFFSETS, /* the usual one, which the fields of struct rule spell out */
    RULE_THROWS,  /* the same, in a function that lands exceptions */
    RULE_GENERAL, /* needs expressions; cfi_step runs it */
    RULE_ROOT,    /* nothing calls this code */
    RULE_SIGNAL,  /* the kernel's signal frame lies at the stack pointer */
    /* Habits of hand-written code. These three are always RULE_TENTATIVE. */
    RULE_FRAMELESS, /* as RULE_OFFSETS, in a function that makes calls without a frame */
    RULE_STORED_SP, /* an earlier stack pointer lies at the register plus cfa_offset */
    RULE_LEAST_CFA, /* as RULE_OFFSETS, but the caller's stack pointer may lie higher */
    RULE_RUNTIME,   /* the hooks of the runtime that gave it run it */
};

enum rule_flag {
    RULE_BAD_RETURN = 1, /* the address was given as a return address, but cannot be one */
    RULE_PLANTED = 2,    /* a return address that no call pushed: the frame is the address itself */
    RULE_INTERRUPTS = 4, /* the caller was interrupted, and made no call */
    RULE_IN_ENTRY = 8,   /* in the code at the file's entry point */
    RULE_AFTER_CLONE = 16, /* a new thread starts here, with 0 in REGISTER_RESULT */
    RULE_TENTATIVE = 32,   /* a guess, such as that an indirect jump is a tail call */
    RULE_AFTER_INDIRECT_CALL = 64,
    RULE_EMULATED = 128, /* it comes from the instructions, not from a table */
};

enum {
    SAVED_UNCHANGED = 0,
    SAVED_LOST = INT16_MIN,
    RETURN_ON_STACK = REGISTER_COUNT, /* where the call pushed it, or the function saved it */
};

/* The CFA, as DWARF calls it, is the caller's stack pointer. */
struct rule {
    int32_t cfa_offset;
#if ARCH_HAS_LINK_REGISTER
    int32_t return_offset; /* from the CFA, under RETURN_ON_STACK */
#endif
    union {
        int16_t saved[CALLEE_SAVED_COUNT]; /* where each of callee_saved lies, from the CFA */
        int16_t runtime_operand;           /* of RULE_RUNTIME, for that runtime's own use */
    };
    union {
        uint8_t cfa_register;
        uint8_t runtime_index; /* of RULE_RUNTIME; the cache sets it */
    };
    union {
        uint8_t return_register;
        uint8_t cfa_above_stored_sp; /* of RULE_STORED_SP */
        uint8_t runtime_role;        /* of RULE_RUNTIME, for that runtime's own use */
    };
    uint8_t kind;
    uint8_t flags;
};

/* The return address is where a call leaves it. */
static inline struct rule rule_with_cfa(uint8_t cfa_register, int32_t cfa_offset)
{
    return (struct rule){ .kind = RULE_OFFSETS,
                          .cfa_register = cfa_register,
                          .cfa_offset = cfa_offset,
                          .return_register =
                              ARCH_HAS_LINK_REGISTER ? REGISTER_RETURN_ADDRESS : RETURN_ON_STACK };
}

/* Puts the return address at that offset from the CFA. False if no rule can say so. */
static inline bool rule_set_return_offset(struct rule *rule, int64_t offset)
{
    rule->return_register = RETURN_ON_STACK;
#if ARCH_HAS_LINK_REGISTER
    rule->return_offset = (int32_t)offset;
    return offset == rule->return_offset;
#else
    return offset == -CALL_PUSH_SIZE;
#endif
}

static inline int64_t rule_return_offset(const struct rule *rule)
{
#if ARCH_HAS_LINK_REGISTER
    return rule->return_offset;
#else
    return -CALL_PUSH_SIZE;
#endif
}

static inline bool rule_is_from_table(const struct rule *rule)
{
    return rule->kind != RULE_NONE && !(rule->flags & RULE_EMULATED);
}

static inline int16_t rule_saved_at(int64_t cfa_offset)
{
    return cfa_offset && cfa_offset == (int16_t)cfa_offset ? (int16_t)cfa_offset : SAVED_LOST;
}

/* Runs a RULE_OFFSETS. */
static inline bool rule_step(const struct rule *rule, const struct registers *callee,
                             struct stack_memory *stack, struct registers *caller)
{
    uint64_t cfa;
    if (!registers_get(callee, rule->cfa_register, &cfa))
        return false;
    cfa += (uint64_t)(int64_t)rule->cfa_offset;
    uint64_t *return_addr = &caller->values[REGISTER_IP];
    if (rule->return_register == RETURN_ON_STACK
            ? !stack_read(stack, cfa + (uint64_t)rule_return_offset(rule), return_addr)
            : !registers_get(callee, rule->return_register, return_addr))
        return false;
    *return_addr = strip_return_address(*return_addr);

    uint64_t known = REGISTER_BIT(REGISTER_IP) | REGISTER_BIT(REGISTER_SP);
#pragma GCC unroll 16
    for (int i = 0; i < CALLEE_SAVED_COUNT; i++) {
        unsigned number = callee_saved[i];
        int64_t offset = rule->saved[i];
        if (offset == SAVED_UNCHANGED) {
            caller->values[number] = callee->values[number];
            known |= callee->known & REGISTER_BIT(number);
        } else if (offset != SAVED_LOST &&
                   stack_read(stack, cfa + (uint64_t)offset, &caller->values[number])) {
            known |= REGISTER_BIT(number);
        }
    }
    caller->values[REGISTER_SP] = cfa;
    caller->known = known;
    caller->interrupted = rule->flags & RULE_INTERRUPTS;
    return true;
}
