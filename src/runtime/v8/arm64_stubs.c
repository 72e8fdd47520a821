/* A stub may drop its arguments as it returns. Its frame is taken to end with its record. */
#include "runtime/v8/stubs.h"

#include "arch/arm64/decode.h"
#include "runtime/v8/engine.h"
#include "unwind/arch.h"
#include "unwind/walk.h"

enum {
    FP_INDEX = CALLEE_SAVED_COUNT - 1, /* in callee_saved */
    MAX_DISPATCH_INSTRUCTIONS = 32,
};

/* Deoptimised code goes on in a stub that sets the link register itself, and jumps to a handler. */
static bool is_planted_return(const struct code *code, uint64_t vaddr)
{
    struct a64_instruction before;
    if (!a64_decode_at(code, vaddr - A64_SIZE, &before) || before.operation != A64_JUMP_INDIRECT)
        return false;
    for (uint64_t i = 2; i < MAX_DISPATCH_INSTRUCTIONS; i++)
        if (a64_decode_at(code, vaddr - i * A64_SIZE, &before) && before.operation == A64_ADDRESS &&
            before.target == REGISTER_LR)
            return (uint64_t)before.offset == vaddr;
    return false;
}

static bool has_frame(const struct code *code, uint64_t vaddr, bool is_return)
{
    struct rule rule;
    return arch_emulate_to_return(code, vaddr, is_return, &rule) &&
           rule.return_register == RETURN_ON_STACK && rule.cfa_register == REGISTER_FP &&
           rule.cfa_offset + rule.return_offset == WORD_SIZE;
}

bool v8_find_rule(struct binary *binary, uint64_t vaddr, bool is_return, struct rule *rule)
{
    const struct code code = { .binary = binary };
    struct call call = { 0 };
    if (!readable_file_of(&v8_language, binary) || !engine_is_stub(binary, vaddr - is_return))
        return false;
    if (is_return && !arch_call_before(&code, vaddr, &call) ? !is_planted_return(&code, vaddr)
                                                            : !has_frame(&code, vaddr, is_return))
        return false;
    /* V8's code keeps nothing else in registers over a call. */
    *rule = rule_with_cfa(REGISTER_FP, A64_FRAME_RECORD_SIZE);
    rule_set_return_offset(rule, -WORD_SIZE);
    for (int i = 0; i < CALLEE_SAVED_COUNT; i++)
        rule->saved[i] = i == FP_INDEX ? -A64_FRAME_RECORD_SIZE : SAVED_LOST;
    rule->flags = RULE_EMULATED | (is_return && !call.is_direct ? RULE_AFTER_INDIRECT_CALL : 0);
    return true;
}

bool v8_is_root(struct walk *walk, const struct frame_state *frame)
{
    return false;
}

bool v8_step(struct walk *walk, const struct frame_state *callee, struct frame_state *caller)
{
    return false;
}
