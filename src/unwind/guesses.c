/* Each way here names the evidence that it needs. Without any, the stack ends. */
#include "unwind/guesses.h"

#include "unwind/arch.h"
#include "unwind/frame_pointer.h"
#include "unwind/hooks.h"
#include "unwind/live_code.h"

enum {
    MAX_TRIED_CALLS = 16,
};

/* `caller` is placed at the return address from `slot`, or from the link register if that is 0. */
static bool is_proven_by_call(struct walk *walk, const struct frame_state *callee,
                              struct frame_state *caller, uint64_t slot)
{
    const struct code_range *range = callee->range;
    uint64_t return_addr = frame_ip(caller);
    struct call call;
    if (caller->range != range ||
        !arch_call_before(&(struct code){ .binary = range->binary }, return_addr - range->bias,
                          &call) ||
        !call.is_direct)
        return false;
    struct rule rule = rule_cache_find_from_start(walk->rules, range->binary, call.target_addr,
                                                  frame_ip(callee) - range->bias);
    if (rule.kind != RULE_OFFSETS || !walk_try_rule(walk, &rule, callee, caller))
        return false;
    return rule.return_register == RETURN_ON_STACK
               ? frame_sp(caller) + (uint64_t)rule_return_offset(&rule) == slot
               : !slot;
}

/*
 * Proves a caller in a file's function that never returns. It takes a return address whose call
 * leads to this very instruction, and leaves that address in this very place.
 */
static bool step_by_call(struct walk *walk, const struct frame_state *callee,
                         struct frame_state *caller)
{
    if (walk_try_link_register(walk, callee, caller) && is_proven_by_call(walk, callee, caller, 0))
        return true;
    int tried = 0;
    walk->stack.missed = false;
    for (uint64_t offset = 0;
         offset < MAX_SCANNED_BYTES && tried < MAX_TRIED_CALLS && !walk->stack.missed;
         offset += WORD_SIZE) {
        uint64_t slot = frame_sp(callee) + offset;
        if (!walk_holds_return_address(walk, slot, caller))
            continue;
        tried++;
        if (is_proven_by_call(walk, callee, caller, slot))
            return true;
    }
    return false;
}

/* Where the file's tables were wrong, as they can be for hand-written code. */
static bool step_by_instructions(struct walk *walk, const struct frame_state *callee,
                                 struct frame_state *caller)
{
    struct binary *binary = callee->range->binary;
    struct rule rule = rule_cache_find(
        walk->rules, binary, binary_id(binary), frame_ip(callee) - callee->range->bias,
        callee->registers.interrupted ? QUERY_EMULATED_INTERRUPTED : QUERY_EMULATED_RETURN);
    return rule.kind == RULE_OFFSETS && !(rule.flags & RULE_TENTATIVE) &&
           walk_try_rule(walk, &rule, callee, caller);
}

/* A leaf may not have set up its frame yet, or have taken it down. Its next instructions tell. */
static bool step_by_copied_code(struct walk *walk, const struct frame_state *callee,
                                struct frame_state *caller)
{
    const struct user_snapshot *snapshot = walk->input->snapshot;
    const struct code code = { .copy_addr = snapshot->registers[REGISTER_IP],
                               .copy = cursor_over(snapshot->code, sizeof(snapshot->code)) };
    struct rule rule;
    return callee->registers.interrupted &&
           arch_emulate_to_return(&code, frame_ip(callee), false, &rule) &&
           walk_try_rule(walk, &rule, callee, caller);
}

static const struct unwind_hooks *find_generator(const struct walk *walk)
{
    const struct unwind_runtimes *runtimes = &walk->rules->runtimes;
    const struct code_map *code = &walk->input->code;
    for (size_t i = 0; i < runtimes->len; i++) {
        const struct unwind_hooks *hooks = runtimes->hooks[i];
        for (size_t j = 0; hooks->generates_code && j < code->len; j++)
            if (code->ranges[j].binary && hooks->generates_code(code->ranges[j].binary))
                return hooks;
    }
    return NULL;
}

/* Every process's JIT code has its own tag, so the answer is kept for the last one asked about. */
static const struct unwind_hooks *generator_of(struct walk *walk, uint32_t jit_tag)
{
    struct jit_memo *memo = walk->jit_memo;
    if (memo->tag != jit_tag || memo->range_count != walk->input->code.len)
        *memo = (struct jit_memo){ jit_tag, walk->input->code.len, find_generator(walk) };
    return memo->generator;
}

/* The frame pointer costs least, so the instructions are asked only where it is in doubt. */
static bool step_in_jit_code(struct walk *walk, const struct frame_state *callee,
                             struct frame_state *caller)
{
    if (step_by_copied_code(walk, callee, caller))
        return true;
    const struct unwind_hooks *generator = generator_of(walk, callee->range->tag);
    uint64_t frame_pointer;
    if (generator)
        return frame_pointer_is_plausible(callee, MAX_GENERATED_FRAME_SIZE, &frame_pointer) &&
               generator->trusts_frame_pointer(walk, callee, frame_pointer) &&
               arch_step_by_frame_pointer(walk, callee, caller);
    return frame_pointer_step_if_own(walk, callee, caller) ||
           live_code_step(walk, callee, caller) || arch_guess_in_jit_code(walk, callee, caller);
}

/* Threaded interpreters call a first handler through a pointer, and jump from one to the next. */
static bool step_by_tail_call(struct walk *walk, const struct frame_state *callee,
                              struct frame_state *caller)
{
    return callee->rule.kind == RULE_OFFSETS && callee->rule.flags & RULE_TENTATIVE &&
           walk_try_rule(walk, &callee->rule, callee, caller) &&
           (caller->rule.flags & RULE_AFTER_INDIRECT_CALL || caller->range->is_jit);
}

static bool guess_step(struct walk *walk, const struct frame_state *callee,
                       struct frame_state *caller)
{
    if (callee->range->is_jit)
        return step_in_jit_code(walk, callee, caller);
    if (!callee->range->binary)
        return frame_pointer_step_if_own(walk, callee, caller);
    if (rule_is_from_table(&callee->rule))
        return step_by_instructions(walk, callee, caller);
    return step_by_tail_call(walk, callee, caller) || arch_guess_in_file(walk, callee, caller);
}

static bool step_unguessed(struct walk *walk, const struct frame_state *callee,
                           struct frame_state *caller)
{
    const struct unwind_runtimes *runtimes = &walk->rules->runtimes;
    void *const *contexts = walk->input->contexts;
    for (size_t i = 0; contexts && callee->range->binary && i < runtimes->len; i++)
        if (runtimes->hooks[i]->step_unguessed &&
            runtimes->hooks[i]->step_unguessed(contexts[i], walk, callee, caller))
            return true;
    return false;
}

bool guesses_step(struct walk *walk, const struct frame_state *callee, struct frame_state *caller)
{
    if (callee->range->binary && !rule_is_from_table(&callee->rule) &&
        step_by_call(walk, callee, caller))
        return true;
    walk->guessed = true;
    return guess_step(walk, callee, caller) || step_unguessed(walk, callee, caller);
}
