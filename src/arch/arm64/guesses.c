/*
 * Finds callers by the link register and by frame records. A record may lie anywhere in its frame,
 * so it gives the caller's frame pointer, but not its stack pointer.
 */
#include "arch/arm64/decode.h"
#include "unwind/arch.h"
#include "unwind/frame_pointer.h"

enum {
    FP_INDEX = CALLEE_SAVED_COUNT - 1, /* in callee_saved */
};

/* Whether the function has a frame of a fixed size with a record in it, and how far up that is. */
static bool find_record_height(const struct rule *rule, int64_t *height)
{
    int64_t saved = rule->saved[FP_INDEX];
    *height = rule->cfa_offset + saved;
    return (rule->kind == RULE_OFFSETS || rule->kind == RULE_THROWS) &&
           rule->cfa_register == REGISTER_SP && rule->return_register == RETURN_ON_STACK &&
           saved != SAVED_UNCHANGED && saved + WORD_SIZE == rule->return_offset;
}

/* For a caller whose stack pointer is only the least that it can be. Its own record tells. */
static void raise_sp(struct frame_state *caller)
{
    int64_t height;
    uint64_t fp;
    if (find_record_height(&caller->rule, &height) &&
        frame_pointer_is_plausible(caller, MAX_GENERATED_FRAME_SIZE, &fp) &&
        fp - frame_sp(caller) >= (uint64_t)height)
        caller->registers.values[REGISTER_SP] = fp - (uint64_t)height;
}

static bool step_by_least_cfa(struct walk *walk, const struct rule *rule,
                              const struct frame_state *callee, struct frame_state *caller)
{
    if (!walk_try_rule(walk, rule, callee, caller))
        return false;
    raise_sp(caller);
    return true;
}

/* The other registers are lost. */
bool arch_step_by_frame_pointer(struct walk *walk, const struct frame_state *callee,
                                struct frame_state *caller)
{
    struct rule rule = rule_with_cfa(REGISTER_FP, A64_FRAME_RECORD_SIZE);
    rule_set_return_offset(&rule, -WORD_SIZE);
    for (int i = 0; i < CALLEE_SAVED_COUNT; i++)
        rule.saved[i] = i == FP_INDEX ? -A64_FRAME_RECORD_SIZE : SAVED_LOST;
    return step_by_least_cfa(walk, &rule, callee, caller);
}

/* A stale link register leads into the code that is running, and so never into a file. */
static bool step_out_of_generated_leaf(struct walk *walk, const struct frame_state *callee,
                                       struct frame_state *caller)
{
    uint64_t fp, saved;
    if (!walk_try_link_register(walk, callee, caller) || !caller->range->binary)
        return false;
    bool has_saved_it = registers_get(&callee->registers, REGISTER_FP, &fp) &&
                        stack_read(&walk->stack, fp + WORD_SIZE, &saved) &&
                        strip_return_address(saved) == frame_ip(caller);
    raise_sp(caller);
    return !has_saved_it;
}

/* A file enters generated code through a pointer. A frame pointer above that call is not its own.
 */
static bool skips_entry(struct walk *walk, const struct frame_state *callee, uint64_t frame_pointer)
{
    struct frame_state found;
    uint64_t word;
    for (uint64_t slot = frame_sp(callee);
         slot < frame_pointer && slot - frame_sp(callee) < MAX_SCANNED_BYTES;
         slot += A64_FRAME_RECORD_SIZE)
        if (stack_read(&walk->stack, slot, &word) && word == frame_pointer &&
            walk_holds_return_address(walk, slot + WORD_SIZE, &found) &&
            found.rule.flags & RULE_AFTER_INDIRECT_CALL && rule_is_from_table(&found.rule))
            return true;
    return false;
}

bool arch_guess_in_jit_code(struct walk *walk, const struct frame_state *callee,
                            struct frame_state *caller)
{
    uint64_t fp;
    return step_out_of_generated_leaf(walk, callee, caller) ||
           (frame_pointer_is_plausible(callee, MAX_GENERATED_FRAME_SIZE, &fp) &&
            !skips_entry(walk, callee, fp) && arch_step_by_frame_pointer(walk, callee, caller));
}

bool arch_guess_in_file(struct walk *walk, const struct frame_state *callee,
                        struct frame_state *caller)
{
    return (callee->rule.kind == RULE_LEAST_CFA &&
            step_by_least_cfa(walk, &callee->rule, callee, caller)) ||
           frame_pointer_step_if_own(walk, callee, caller);
}

/* An exception is landed by way of a register, which leaves no mark on the stack. */
bool arch_find_landing_frame(struct walk *walk, struct frame_state *frame)
{
    return false;
}
