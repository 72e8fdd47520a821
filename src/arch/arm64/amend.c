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

/* Finds a way out of the function that makes no call, and ends `path` at its last instruction. */
static bool find_exit(const struct code *code, struct fde_range function, struct path *path,
                      unsigned *link)
{
    AUTO(map_free) struct map visited = { 0 };
    AUTO(vec_release) VEC(struct path) waiting = { 0 };
    while (visited.len < MAX_FOLLOWED_INSTRUCTIONS) {
        struct a64_instruction instruction;
        bool is_new;
        map_insert(&visited, path->addr, &is_new);
        bool goes_on = is_new && path->addr >= function.start_vaddr &&
                       path->addr < function.end_vaddr &&
                       a64_decode_at(code, path->addr, &instruction);
        enum a64_operation operation = goes_on ? instruction.operation : A64_STOP;
        *link = operation == A64_RETURN ? instruction.source : REGISTER_LR;
        if (operation == A64_RETURN || ((operation == A64_JUMP || operation == A64_JUMP_INDIRECT) &&
                                        follows_epilogue(code, function, path->addr)))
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
    if (find_exit(&(struct code){ .binary = binary }, function, &path, &link) &&
        cfi_rule(binary, path.addr, &at_exit) && at_exit.kind == RULE_OFFSETS &&
        !is_frameless(&at_exit))
        path_rule_at_start(&path, link, rule);
}

void arch_amend_rule(struct binary *binary, uint64_t vaddr, bool is_return, struct rule *rule)
{
    const struct code code = { .binary = binary };
    struct fde_range function;
    if (rule->kind != RULE_OFFSETS || rule->flags)
        return;
    if (!is_return && fde_index_find(binary, vaddr, &function)) {
        if (is_frameless(rule))
            amend_prologue(&code, function, vaddr, rule);
        else
            amend_epilogue(binary, function, vaddr, rule);
    }
    /* glibc marks neither the loader's entry point as a root, nor a new thread's first steps. */
    if (is_frameless(rule) && arch_is_in_entry(&code, vaddr - is_return))
        rule->flags |= RULE_IN_ENTRY;
    if (!is_return && arch_follows_clone(&code, vaddr))
        rule->flags |= RULE_AFTER_CLONE;
}
