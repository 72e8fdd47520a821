/* One walk in progress: what its steps share. */
#pragma once

#include "unwind/rules.h"

struct frame_state {
    struct registers registers;
    const struct code_range *range;
    struct rule rule; /* RULE_NONE where the range has no file */
};

/* What was last found out about a process with JIT code. */
struct jit_memo {
    uint32_t tag;
    size_t range_count;
    const struct unwind_hooks *generator; /* of the runtime that vetoes guesses in it, or NULL */
};

struct walk {
    const struct unwind_input *input;
    struct stack_memory stack;
    struct rule_cache *rules;
    struct live_code *live_code;
    struct jit_memo *jit_memo;
    const struct code_range *recent_range;
    uint32_t recent_binary_id;
    uint64_t system_sp; /* where the walk next returns to a runtime's system stack */

    bool guessed; /* a step was taken that is only to be believed if the walk reaches a root */
    /*
     * A step_generated that fails in its own code may set this, and the walk ends without a guess.
     * STACK_UNREADABLE stands for any reason that stack bytes are missing for.
     */
    enum stack_end verdict;
};

static inline uint64_t frame_ip(const struct frame_state *frame)
{
    return frame->registers.values[REGISTER_IP];
}

static inline uint64_t frame_sp(const struct frame_state *frame)
{
    return frame->registers.values[REGISTER_SP];
}

static inline const struct code_range *walk_find_range(struct walk *walk, uint64_t addr)
{
    const struct code_range *range = walk->recent_range;
    if (range && addr >= range->start_addr && addr < range->end_addr)
        return range;
    const struct code_map *code = &walk->input->code;
    range = code->ranges;
    size_t len = code->len;
    for (; len > 1; len -= len / 2)
        range += range[len / 2].start_addr <= addr ? len / 2 : 0;
    if (!len || addr < range->start_addr || addr >= range->end_addr)
        range = code->find ? code->find(code->context, addr) : NULL;
    if (!range)
        return NULL;
    walk->recent_range = range;
    walk->recent_binary_id = range->binary ? binary_id(range->binary) : 0;
    return range;
}

/* Finds the range and the rule for the frame's REGISTER_IP. False if no frame can be there. */
static inline bool walk_place(struct walk *walk, struct frame_state *frame)
{
    bool interrupted = frame->registers.interrupted;
    const struct code_range *range = walk_find_range(walk, frame_ip(frame) - !interrupted);
    frame->range = range;
    if (!range || !range->binary) {
        frame->rule = (struct rule){ .kind = RULE_NONE };
        return range;
    }
    frame->rule = rule_cache_find(walk->rules, range->binary, walk->recent_binary_id,
                                  frame_ip(frame) - range->bias,
                                  interrupted ? QUERY_INTERRUPTED : QUERY_RETURN);
    return !(frame->rule.flags & RULE_BAD_RETURN);
}

/* Runs a RULE_OFFSETS, and checks that it leads to a place that a call returns to. */
static inline bool walk_try_rule(struct walk *walk, const struct rule *rule,
                                 const struct frame_state *callee, struct frame_state *caller)
{
    return rule_step(rule, &callee->registers, &walk->stack, &caller->registers) &&
           walk_place(walk, caller);
}

/* The same for a function without a frame, where a call leaves its address in a register. */
static inline bool walk_try_link_register(struct walk *walk, const struct frame_state *callee,
                                          struct frame_state *caller)
{
    struct rule rule = rule_with_cfa(REGISTER_SP, 0);
    return ARCH_HAS_LINK_REGISTER && walk_try_rule(walk, &rule, callee, caller);
}

/* Whether the word at `slot` could be a return address. If so, `found` is placed there. */
static inline bool walk_holds_return_address(struct walk *walk, uint64_t slot,
                                             struct frame_state *found)
{
    found->registers.interrupted = false;
    uint64_t word;
    if (!stack_read(&walk->stack, slot, &word))
        return false;
    found->registers.values[REGISTER_IP] = strip_return_address(word);
    return walk_place(walk, found);
}
