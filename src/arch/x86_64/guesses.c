/* Finds callers by the look of the stack, on which each call leaves its return address. */
#include "unwind/arch.h"
#include "unwind/frame_pointer.h"

enum {
    MAX_PATTERN_FRAME_SIZE = 2048,
};

/* For a caller that was found by its return address alone, so that its other registers are lost. */
static void return_from_slot(uint64_t slot, struct frame_state *caller)
{
    caller->registers.known = REGISTER_BIT(REGISTER_IP);
    registers_set(&caller->registers, REGISTER_SP, slot + WORD_SIZE);
}

/* It points to its saved self, below the return address. The other registers are lost. */
bool arch_step_by_frame_pointer(struct walk *walk, const struct frame_state *callee,
                                struct frame_state *caller)
{
    struct rule rule = rule_with_cfa(REGISTER_BP, 2 * WORD_SIZE);
    for (int i = 0; i < CALLEE_SAVED_COUNT; i++)
        rule.saved[i] = callee_saved[i] == REGISTER_BP ? -2 * WORD_SIZE : SAVED_LOST;
    return walk_try_rule(walk, &rule, callee, caller);
}

/* A pattern that PCRE has compiled is one function without a frame pointer, called by pointer. */
static bool step_out_of_pattern(struct walk *walk, const struct frame_state *callee,
                                struct frame_state *caller)
{
    for (uint64_t offset = 0; offset < MAX_PATTERN_FRAME_SIZE; offset += WORD_SIZE) {
        uint64_t slot = frame_sp(callee) + offset;
        if (walk_holds_return_address(walk, slot, caller) &&
            caller->rule.flags & RULE_AFTER_INDIRECT_CALL &&
            strstr(binary_path(caller->range->binary), "/libpcre")) {
            return_from_slot(slot, caller);
            return true;
        }
    }
    return false;
}

/* A file enters generated code through a pointer. A frame pointer above that call is not its own.
 */
static bool skips_entry(struct walk *walk, const struct frame_state *callee, uint64_t frame_pointer)
{
    struct frame_state found;
    for (uint64_t slot = frame_sp(callee);
         slot < frame_pointer && slot - frame_sp(callee) < MAX_SCANNED_BYTES; slot += WORD_SIZE)
        if ((slot + WORD_SIZE) % CALL_ALIGNMENT == 0 &&
            walk_holds_return_address(walk, slot, &found) &&
            found.rule.flags & RULE_AFTER_INDIRECT_CALL && rule_is_from_table(&found.rule))
            return true;
    return false;
}

bool arch_guess_in_jit_code(struct walk *walk, const struct frame_state *callee,
                            struct frame_state *caller)
{
    uint64_t frame_pointer;
    return (frame_pointer_is_plausible(callee, MAX_GENERATED_FRAME_SIZE, &frame_pointer) &&
            !skips_entry(walk, callee, frame_pointer) &&
            arch_step_by_frame_pointer(walk, callee, caller)) ||
           step_out_of_pattern(walk, callee, caller);
}

/*
 * Start-up code never returns. But if all the rest of the stack holds one return address, and that
 * leads into the code that began the thread, there is no other caller to be had.
 */
static bool step_to_only_caller(struct walk *walk, const struct frame_state *callee,
                                struct frame_state *caller)
{
    const struct user_snapshot *snapshot = walk->input->snapshot;
    uint64_t top =
        snapshot->thread_stack_top ? snapshot->thread_stack_top : snapshot->first_stack_top;
    if (top - frame_sp(callee) > MAX_SCANNED_BYTES)
        return false;
    uint64_t found = 0;
    walk->stack.missed = false;
    for (uint64_t slot = frame_sp(callee); slot + WORD_SIZE <= top; slot += WORD_SIZE) {
        if (!walk_holds_return_address(walk, slot, caller))
            continue;
        if (found)
            return false;
        found = slot;
    }
    if (!found || walk->stack.missed || !walk_holds_return_address(walk, found, caller))
        return false;
    return_from_slot(found, caller);
    return caller->rule.kind == RULE_ROOT ||
           caller->rule.flags & (RULE_IN_ENTRY | RULE_AFTER_CLONE);
}

/* Compilers keep the stack aligned at calls, so this cannot hold after one that never returns. */
static bool step_without_frame(struct walk *walk, const struct frame_state *callee,
                               struct frame_state *caller)
{
    return callee->rule.kind == RULE_FRAMELESS &&
           walk_try_rule(walk, &callee->rule, callee, caller) && !caller->range->is_jit &&
           frame_sp(caller) % CALL_ALIGNMENT == 0;
}

static bool step_by_stored_sp(struct walk *walk, const struct frame_state *callee,
                              struct frame_state *caller)
{
    struct rule rule = callee->rule;
    struct frame_state restored = *callee;
    uint64_t base, *sp = &restored.registers.values[REGISTER_SP];
    if (rule.kind != RULE_STORED_SP ||
        !registers_get(&callee->registers, rule.cfa_register, &base) ||
        !stack_read(&walk->stack, base + (uint64_t)(int64_t)rule.cfa_offset, sp) ||
        *sp < frame_sp(callee))
        return false;
    rule.cfa_register = REGISTER_SP;
    rule.cfa_offset = callee->rule.cfa_above_stored_sp;
    rule.return_register = RETURN_ON_STACK;
    return walk_try_rule(walk, &rule, &restored, caller);
}

bool arch_guess_in_file(struct walk *walk, const struct frame_state *callee,
                        struct frame_state *caller)
{
    return step_without_frame(walk, callee, caller) || step_by_stored_sp(walk, callee, caller) ||
           frame_pointer_step_if_own(walk, callee, caller) ||
           step_to_only_caller(walk, callee, caller);
}

/*
 * To land an exception, the runtime overwrites its own return address with that of the frame where
 * it lands, and only then drops the frames between. The word that it copied marks the place.
 */
bool arch_find_landing_frame(struct walk *walk, struct frame_state *frame)
{
    uint64_t word;
    for (uint64_t slot = frame_sp(frame); stack_read(&walk->stack, slot, &word);
         slot += WORD_SIZE) {
        if (word == frame_ip(frame)) {
            frame->registers.values[REGISTER_SP] = slot + WORD_SIZE;
            return true;
        }
    }
    return false;
}
