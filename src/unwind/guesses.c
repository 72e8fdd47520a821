/* Each way here names the evidence that it needs. Without any, the stack ends. */
#include "unwind/guesses.h"

#include "unwind/arch.h"
#include "unwind/frame_pointer.h"
#include "unwind/live_code.h"

enum {
    JAVA_FRAME_HEADER_SIZE = 9 * WORD_SIZE,
    JAVA_INTERPRETER_SIZE = 128 << 10,
};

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

/* Every process's JIT code has its own tag, so the answer is kept for the last one asked about. */
static bool is_hotspot(struct walk *walk, uint32_t jit_tag)
{
    struct jit_memo *memo = walk->jit_memo;
    const struct code_map *code = &walk->input->code;
    if (memo->tag == jit_tag && memo->range_count == code->len)
        return memo->is_hotspot;
    memo->tag = jit_tag;
    memo->range_count = code->len;
    memo->is_hotspot = false;
    for (const struct code_range *range = code->ranges; range < code->ranges + code->len; range++)
        memo->is_hotspot |= range->binary && strstr(binary_path(range->binary), "/libjvm.so");
    return memo->is_hotspot;
}

/* Java's interpreter, and the stub that enters Java from C, always point rbp to their frames. */
static bool is_java_anchor_frame(struct walk *walk, uint64_t frame_pointer, uint64_t callee_cfa)
{
    struct frame_state caller;
    if (walk_holds_return_address(walk, frame_pointer + WORD_SIZE, &caller) &&
        !caller.range->is_jit)
        return true;
    /* An interpreted frame begins with its caller's stack pointer, and its own at its last call. */
    uint64_t sender_sp, last_sp;
    return stack_read(&walk->stack, frame_pointer - WORD_SIZE, &sender_sp) &&
           stack_read(&walk->stack, frame_pointer - 2 * WORD_SIZE, &last_sp) &&
           sender_sp - frame_pointer < MAX_SCANNED_BYTES && last_sp >= callee_cfa &&
           last_sp <= frame_pointer - JAVA_FRAME_HEADER_SIZE;
}

/*
 * Unless told to preserve frame pointers, Java's compilers only save rbp below the return address,
 * and may leave it pointing to a frame further up. Such a pair on the way there gives that away,
 * unless it returns into the very code that we are in: then an earlier call left it behind.
 */
static bool skips_java_frame(struct walk *walk, const struct frame_state *callee,
                             uint64_t frame_pointer)
{
    struct frame_state found;
    uint64_t word;
    for (uint64_t end = frame_pointer; end >= frame_sp(callee) + 2 * WORD_SIZE; end -= WORD_SIZE) {
        if (stack_read(&walk->stack, end - 2 * WORD_SIZE, &word) && word == frame_pointer &&
            walk_holds_return_address(walk, end - WORD_SIZE, &found))
            return frame_ip(&found) - frame_ip(callee) + JAVA_INTERPRETER_SIZE >
                       2 * JAVA_INTERPRETER_SIZE &&
                   is_java_anchor_frame(walk, frame_pointer, end);
    }
    return false;
}

/*
 * The frame pointer costs least, so the instructions are asked only where it is in doubt. Java's
 * are never asked: its adapters move the stack pointer of a caller behind that caller's back.
 */
static bool step_in_jit_code(struct walk *walk, const struct frame_state *callee,
                             struct frame_state *caller)
{
    if (step_by_copied_code(walk, callee, caller))
        return true;
    uint64_t frame_pointer = 0;
    bool is_plausible =
        frame_pointer_is_plausible(callee, MAX_GENERATED_FRAME_SIZE, &frame_pointer);
    if (is_hotspot(walk, callee->range->tag))
        return is_plausible && !skips_java_frame(walk, callee, frame_pointer) &&
               arch_step_by_frame_pointer(walk, callee, caller);
    if (frame_pointer_step_if_own(walk, callee, caller))
        return true;
    return live_code_step(walk, callee, caller) || arch_guess_in_jit_code(walk, callee, caller);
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

bool guesses_step(struct walk *walk, const struct frame_state *callee, struct frame_state *caller)
{
    if (callee->range->binary && !rule_is_from_table(&callee->rule) &&
        arch_step_by_call(walk, callee, caller))
        return true;
    walk->guessed = true;
    return guess_step(walk, callee, caller);
}
