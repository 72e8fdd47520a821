/*
 * Before version 15, LLVM describes only a function's body: its entries say nothing until the
 * prologue has ended, and go on saying the same through each epilogue and each block without a
 * frame. Following them there would skip the caller, so the instructions overrule them.
 */
#include "arch/arm64/path.h"
#include "base/map.h"
#include "base/scope.h"
#include "binary/fde_index.h"
#include "unwind/arch.h"
#include "unwind/cfi.h"

enum {
    MAX_BLOCK_INSTRUCTIONS = 32,
    MAX_FOLLOWED_INSTRUCTIONS = 128,
};

static bool is_frameless(const struct rule *rule)
{
    return rule->cfa_register == REGISTER_SP && !rule->cfa_offset;
}

/* Where the straight line of instructions that leads to `vaddr` begins. */
static uint64_t start_of_block(const struct code *code, struct fde_range function, uint64_t vaddr)
{
    struct a64_instruction before;
    for (int i = 0;
         i < MAX_BLOCK_INSTRUCTIONS && vaddr > function.start_vaddr &&
         a64_decode_at(code, vaddr - A64_SIZE, &before) && !a64_may_lead_elsewhere(&before);
         i++)
        vaddr -= A64_SIZE;
    return vaddr;
}

static struct path run_block(const struct code *code, uint64_t start_vaddr, uint64_t end_vaddr)
{
    struct path path = path_begin(start_vaddr, false);
    struct a64_instruction instruction;
    while (path.addr < end_vaddr && a64_decode_at(code, path.addr, &instruction))
        path_execute(&path, &instruction);
    return path;
}

static void amend_prologue(const struct code *code, struct fde_range function, uint64_t vaddr,
                           struct rule *rule)
{
    struct path path = run_block(code, start_of_block(code, function, vaddr), vaddr);
    struct rule found;
    if (path_rule_at_end(&path, &found) && !is_frameless(&found))
        *rule = found;
}

/* Whether the block has loaded the link register and given up stack, as before a tail call. */
static bool follows_epilogue(const struct code *code, struct fde_range function, uint64_t vaddr)
{
    struct path path = run_block(code, start_of_block(code, function, vaddr), vaddr);
    struct value sp = path.registers[REGISTER_SP];
    return path.registers[REGISTER_LR].kind == VALUE_LOADED && sp.kind == VALUE_SUM &&
           sp.offset > 0;
}

static bool begins_frameless(struct binary *binary, struct fde_range function)
{
    struct rule rule;
    return cfi_rule(binary, function.start_vaddr, &rule) && rule.kind == RULE_OFFSETS &&
           is_frameless(&rule);
}

/* A jump out of the function may also lead to a part of it that lies elsewhere. */
static bool is_tail_call(struct binary *binary, struct fde_range function, uint64_t vaddr,
                         const struct a64_instruction *jump)
{
    const struct code code = { .binary = binary };
    uint64_t target_vaddr = (uint64_t)jump->offset;
    struct rule found;
    if (jump->operation == A64_JUMP_INDIRECT)
        return follows_epilogue(&code, function, vaddr);
    if (jump->operation != A64_JUMP ||
        (target_vaddr > function.start_vaddr && target_vaddr < function.end_vaddr))
        return false;
    return follows_epilogue(&code, function, vaddr) ||
           (begins_frameless(binary, function) &&
            arch_emulate_from_start(&code, function.start_vaddr, vaddr, &found) &&
            is_frameless(&found) && found.return_register == REGISTER_LR);
}

/* Finds a way out of the function that makes no call, and ends `path` at its last instruction. */
static bool find_exit(struct binary *binary, struct fde_range function, struct path *path,
                      unsigned *link)
{
    const struct code code = { .binary = binary };
    AUTO(map_free) struct map visited = { 0 };
    AUTO(vec_release) VEC(struct path) waiting = { 0 };
    while (visited.len < MAX_FOLLOWED_INSTRUCTIONS) {
        struct a64_instruction instruction;
        bool is_new;
        map_insert(&visited, path->addr, &is_new);
        bool goes_on = is_new && path->addr >= function.start_vaddr &&
                       path->addr < function.end_vaddr &&
                       a64_decode_at(&code, path->addr, &instruction);
        enum a64_operation operation = goes_on ? instruction.operation : A64_STOP;
        *link = operation == A64_RETURN ? instruction.source : REGISTER_LR;
        if (operation == A64_RETURN ||
            (goes_on && is_tail_call(binary, function, path->addr, &instruction)))
            return true;
        if (operation == A64_JUMP) {
            path->addr = (uint64_t)instruction.offset;
        } else if (operation <= A64_BRANCH) {
            path_execute(path, &instruction);
            if (operation == A64_BRANCH) {
                vec_push(&waiting, *path);
                waiting.items[waiting.len - 1].addr = (uint64_t)instruction.offset;
            }
        } else if (waiting.len) {
            *path = waiting.items[--waiting.len];
        } else {
            break;
        }
    }
    return false;
}

/* An entry that still has a frame at the way out does not describe the way there. */
static void amend_epilogue(struct binary *binary, struct fde_range function, uint64_t vaddr,
                           struct rule *rule)
{
    struct path path = path_begin(vaddr, false);
    struct rule at_exit;
    unsigned link;
    if (find_exit(binary, function, &path, &link) && cfi_rule(binary, path.addr, &at_exit) &&
        at_exit.kind == RULE_OFFSETS && !is_frameless(&at_exit))
        path_rule_at_start(&path, link, rule);
}

/* LLVM may also describe a frame from the function's start, and build it a little later. */
static bool amend_early_frame(const struct code *code, struct fde_range function, uint64_t vaddr,
                              struct rule *rule)
{
    struct a64_instruction instruction;
    struct path path = path_begin(function.start_vaddr, false);
    struct rule built;
    for (int i = 0; i < MAX_BLOCK_INSTRUCTIONS && a64_decode_at(code, path.addr, &instruction) &&
                    !a64_may_lead_elsewhere(&instruction);
         i++) {
        path_execute(&path, &instruction);
        if (!(a64_written(&instruction) & REGISTER_BIT(REGISTER_SP)))
            continue;
        if (vaddr >= path.addr || !path_rule_at_end(&path, &built) ||
            rule->cfa_register != REGISTER_SP || built.cfa_offset != rule->cfa_offset)
            return false;
        path = run_block(code, function.start_vaddr, vaddr);
        return path_rule_at_end(&path, rule);
    }
    return false;
}

/* glibc's lazy binder leaves out the two words that the PLT has pushed for it. */
static void include_pushed_return(struct rule *rule)
{
    const int pushed = 2 * WORD_SIZE;
    if (rule->cfa_register != REGISTER_SP || rule->return_register != RETURN_ON_STACK ||
        rule->return_offset != WORD_SIZE || rule->cfa_offset > INT32_MAX - pushed)
        return;
    rule->cfa_offset += pushed;
    rule->return_offset -= pushed;
    for (int i = 0; i < CALLEE_SAVED_COUNT; i++)
        if (rule->saved[i] != SAVED_UNCHANGED && rule->saved[i] != SAVED_LOST)
            rule->saved[i] = rule_saved_at(rule->saved[i] - pushed);
}

void arch_amend_rule(struct binary *binary, uint64_t vaddr, bool is_return, struct rule *rule)
{
    const struct code code = { .binary = binary };
    struct fde_range function;
    /* The binder saves the arguments' registers, as a function that lands exceptions does. */
    if (rule->kind == RULE_OFFSETS || rule->kind == RULE_THROWS)
        include_pushed_return(rule);
    if (rule->kind != RULE_OFFSETS || rule->flags)
        return;
    if (!is_return && fde_index_find(binary, vaddr, &function)) {
        if (is_frameless(rule))
            amend_prologue(&code, function, vaddr, rule);
        else if (!amend_early_frame(&code, function, vaddr, rule))
            amend_epilogue(binary, function, vaddr, rule);
    }
    /* glibc marks neither the loader's entry point as a root, nor a new thread's first steps. */
    if (is_frameless(rule) && arch_is_in_entry(&code, vaddr - is_return))
        rule->flags |= RULE_IN_ENTRY;
    if (!is_return && arch_follows_clone(&code, vaddr))
        rule->flags |= RULE_AFTER_CLONE;
}
