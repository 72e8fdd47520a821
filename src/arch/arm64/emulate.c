/*
 * Follows the ways through a function. Compiled code has one stack depth at each instruction, so
 * any one path will do, and no instruction is visited again.
 */
#include "arch/arm64/path.h"
#include "arch/arm64/stubs.h"
#include "unwind/exploration.h"

static void keep_guess(struct emulation *emulation, struct rule rule, enum rule_kind kind)
{
    rule.kind = kind;
    rule.flags = RULE_TENTATIVE;
    /* One that has seen the return address loaded is better than one that trusts its register. */
    if (emulation->rule.kind == RULE_NONE || (emulation->rule.return_register != RETURN_ON_STACK &&
                                              rule.return_register == RETURN_ON_STACK))
        emulation->rule = rule;
}

static bool reveals_return_by_jump(struct emulation *emulation, struct path path,
                                   const struct a64_instruction *jump)
{
    int32_t pushed;
    struct rule rule;
    if (a64_is_linker_jump(emulation->code, path.addr, &pushed) && emulation->code->binary) {
        path_execute(&path, &(struct a64_instruction){ A64_MOVE, 0, REGISTER_SP, A64_NO_REGISTER,
                                                       REGISTER_SP, pushed });
        return path_rule_at_start(&path, REGISTER_LR, &emulation->rule);
    }
    if (!path_rule_at_start(&path, REGISTER_LR, &rule))
        return false;
    /* Within a frame, as at a switch, the link register is stale and still looks sound. */
    if (rule.return_register == RETURN_ON_STACK || emulation->code->binary)
        keep_guess(emulation, rule, RULE_OFFSETS);
    return false;
}

/* JIT compilers end a frame with its record, and may then drop arguments. gcc begins one with it.
 */
static bool reveals_return_by_record(struct emulation *emulation, const struct path *path,
                                     const struct a64_instruction *instruction)
{
    struct rule rule;
    if (!a64_moves_frame_record(instruction, A64_LOAD) || !path_rule_by_record(path, &rule))
        return false;
    if (!emulation->code->binary && instruction->writeback == A64_FRAME_RECORD_SIZE) {
        emulation->rule = rule;
        return true;
    }
    keep_guess(emulation, rule, RULE_LEAST_CFA);
    return false;
}

/* Generated code may never come to its end within the bytes at hand. */
static bool reveals_entry(struct emulation *emulation, const struct path *path,
                          const struct a64_instruction *instruction)
{
    return !emulation->code->binary && a64_moves_frame_record(instruction, A64_STORE) &&
           instruction->source == REGISTER_SP && instruction->writeback < 0 &&
           path_rule_at_start(path, REGISTER_LR, &emulation->rule);
}

/* Past a call that never returns lies padding, or a function that saves the link register. */
static bool has_left_function(const struct emulation *emulation, const struct path *path,
                              const struct a64_instruction *instruction)
{
    struct a64_instruction before;
    if (instruction->operation == A64_PADDING)
        return emulation->has_goal && path->has_called &&
               a64_decode_at(emulation->code, path->addr - A64_SIZE, &before) &&
               a64_is_call(&before);
    return path->has_called && a64_moves_frame_record(instruction, A64_STORE) &&
           instruction->source == REGISTER_SP && path->registers[REGISTER_LR].kind == VALUE_UNKNOWN;
}

/* The cases of a switch follow a jump whose register has just had an offset added. */
static bool is_table_jump(const struct code *code, uint64_t addr)
{
    return (a64_word_at(code, addr - A64_SIZE) & 0xff000000) == 0x8b000000;
}

static bool follow(struct emulation *emulation, struct path *path)
{
    while (emulation->visited.len < MAX_INSTRUCTIONS) {
        if (emulation->has_goal && path->addr == emulation->goal_addr)
            return path_rule_at_end(path, &emulation->rule);
        /* A path that has lost track of the stack must not stand in the way of one that has not. */
        bool is_new, knows_sp = path->registers[REGISTER_SP].kind == VALUE_SUM;
        map_insert(&emulation->visited, path->addr * 2 + knows_sp, &is_new);
        struct a64_instruction instruction;
        if (!is_new || !a64_decode_at(emulation->code, path->addr, &instruction) ||
            has_left_function(emulation, path, &instruction))
            return false;
        bool seeks_return = !emulation->has_goal;
        if (instruction.operation == A64_RETURN)
            return seeks_return && path_rule_at_start(path, instruction.source, &emulation->rule);
        if (instruction.operation == A64_JUMP_INDIRECT) {
            if (!is_table_jump(emulation->code, path->addr))
                return seeks_return && reveals_return_by_jump(emulation, *path, &instruction);
            postpone(&emulation->after_calls, path, path->addr + A64_SIZE);
            return false;
        }
        if (seeks_return && reveals_entry(emulation, path, &instruction))
            return true;
        path_execute(path, &instruction);
        if (seeks_return && reveals_return_by_record(emulation, path, &instruction))
            return true;

        if (instruction.operation == A64_JUMP)
            path->addr = (uint64_t)instruction.offset;
        else if (instruction.operation == A64_BRANCH)
            branch(emulation, path, (uint64_t)instruction.offset);
        else if (a64_is_call(&instruction))
            postpone(&emulation->after_calls, path, path->addr);
        if (a64_is_call(&instruction) || instruction.operation == A64_STOP)
            return false;
    }
    return false;
}

bool arch_emulate_to_return(const struct code *code, uint64_t addr, bool after_call,
                            struct rule *rule)
{
    return explore(&(struct emulation){ .code = code }, path_begin(addr, after_call), rule);
}

bool arch_emulate_from_start(const struct code *code, uint64_t start_addr, uint64_t addr,
                             struct rule *rule)
{
    struct emulation emulation = { .code = code, .has_goal = true, .goal_addr = addr };
    return explore(&emulation, path_begin(start_addr, false), rule);
}
