/* Each way here names the evidence that it needs. Without any, the stack ends. */
#include "unwind/fallback.h"

#include "unwind/live_code.h"
#include "unwind/trace.h"

enum {
    MAX_SCANNED_BYTES = 16384,
    MAX_TRIED_CALLS = 16,
    MAX_JIT_FRAME_SIZE = 1 << 20,
    MAX_PATTERN_FRAME_SIZE = 2048,
    JAVA_FRAME_HEADER_SIZE = 9 * WORD_SIZE,
    JAVA_INTERPRETER_SIZE = 128 << 10,
};

/* Whether the word at `slot` could be a return address. If so, `found` is placed there. */
static bool holds_return_address(struct walk *walk, uint64_t slot, struct frame_state *found)
{
    found->registers.interrupted = false;
    return stack_read(&walk->stack, slot, &found->registers.values[REGISTER_IP]) &&
           walk_place(walk, found);
}

/* For a caller that was found by its return address alone, so that its other registers are lost. */
static void return_from_slot(uint64_t slot, struct frame_state *caller)
{
    caller->registers.known = REGISTER_BIT(REGISTER_IP);
    registers_set(&caller->registers, REGISTER_SP, slot + WORD_SIZE);
}

/* Where the file's tables were wrong, as they can be for hand-written code. */
static bool step_by_instructions(struct walk *walk, const struct frame_state *callee,
                                 struct frame_state *caller)
{
    struct binary *binary = callee->range->binary;
    struct rule rule = rule_cache_find(
        walk->rules, binary, binary_id(binary), frame_ip(callee) - callee->range->bias,
        callee->registers.interrupted ? QUERY_TRACED_INTERRUPTED : QUERY_TRACED_RETURN);
    return rule.kind == RULE_OFFSETS && !(rule.flags & RULE_TENTATIVE) &&
           walk_try_rule(walk, &rule, callee, caller);
}

/*
 * Takes a return address whose call leads to this very instruction, with exactly the stack depth
 * that lies between the two.
 */
static bool step_by_call(struct walk *walk, const struct frame_state *callee,
                         struct frame_state *caller)
{
    const struct code_range *range = callee->range;
    int tried = 0;
    walk->stack.missed = false;
    for (uint64_t offset = 0;
         offset < MAX_SCANNED_BYTES && tried < MAX_TRIED_CALLS && !walk->stack.missed;
         offset += WORD_SIZE) {
        uint64_t slot = frame_sp(callee) + offset;
        if (!holds_return_address(walk, slot, caller))
            continue;
        tried++;
        uint64_t return_vaddr = frame_ip(caller) - range->bias;
        struct x86_instruction call;
        if (caller->range != range ||
            !code_call_before(&(struct code){ .binary = range->binary }, return_vaddr, &call) ||
            call.operation != X86_CALL)
            continue;
        struct rule rule = rule_cache_find_from_start(walk->rules, range->binary,
                                                      return_vaddr + (uint64_t)call.offset,
                                                      frame_ip(callee) - range->bias);
        if (rule.kind == RULE_OFFSETS && walk_try_rule(walk, &rule, callee, caller) &&
            frame_sp(caller) == slot + WORD_SIZE)
            return true;
    }
    return false;
}

static bool frame_pointer_is_plausible(const struct frame_state *frame, uint64_t reach,
                                       uint64_t *frame_pointer)
{
    return registers_get(&frame->registers, REGISTER_BP, frame_pointer) &&
           *frame_pointer % WORD_SIZE == 0 && *frame_pointer - frame_sp(frame) < reach;
}

static bool step_by_frame_pointer(struct walk *walk, const struct frame_state *callee,
                                  struct frame_state *caller)
{
    struct rule rule = rule_with_cfa(REGISTER_BP, 2 * WORD_SIZE);
    rule_save_only_frame_pointer(&rule);
    return walk_try_rule(walk, &rule, callee, caller);
}

/*
 * A function that keeps no frame pointer leaves its caller's in the register, and following that
 * would skip the caller. Its own return address would then lie in between.
 */
static bool may_skip_caller(struct walk *walk, const struct frame_state *callee,
                            uint64_t frame_pointer)
{
    struct frame_state found;
    for (uint64_t slot = frame_sp(callee); slot < frame_pointer; slot += WORD_SIZE)
        if (holds_return_address(walk, slot, &found))
            return true;
    return false;
}

static bool step_by_own_frame_pointer(struct walk *walk, const struct frame_state *callee,
                                      struct frame_state *caller)
{
    uint64_t frame_pointer;
    return frame_pointer_is_plausible(callee, MAX_SCANNED_BYTES, &frame_pointer) &&
           !may_skip_caller(walk, callee, frame_pointer) &&
           step_by_frame_pointer(walk, callee, caller);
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
           trace_to_return(&code, frame_ip(callee), false, &rule) &&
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
    if (holds_return_address(walk, frame_pointer + WORD_SIZE, &caller) && !caller.range->is_jit)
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
            holds_return_address(walk, end - WORD_SIZE, &found))
            return frame_ip(&found) - frame_ip(callee) + JAVA_INTERPRETER_SIZE >
                       2 * JAVA_INTERPRETER_SIZE &&
                   is_java_anchor_frame(walk, frame_pointer, end);
    }
    return false;
}

/* A pattern that PCRE has compiled is one function without a frame pointer, called by pointer. */
static bool step_out_of_pattern(struct walk *walk, const struct frame_state *callee,
                                struct frame_state *caller)
{
    for (uint64_t offset = 0; offset < MAX_PATTERN_FRAME_SIZE; offset += WORD_SIZE) {
        uint64_t slot = frame_sp(callee) + offset;
        if (holds_return_address(walk, slot, caller) &&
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
        if ((slot + WORD_SIZE) % CALL_ALIGNMENT == 0 && holds_return_address(walk, slot, &found) &&
            found.rule.flags & RULE_AFTER_INDIRECT_CALL && rule_is_from_table(&found.rule))
            return true;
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
    bool is_plausible = frame_pointer_is_plausible(callee, MAX_JIT_FRAME_SIZE, &frame_pointer);
    if (is_hotspot(walk, callee->range->tag))
        return is_plausible && !skips_java_frame(walk, callee, frame_pointer) &&
               step_by_frame_pointer(walk, callee, caller);
    if (step_by_own_frame_pointer(walk, callee, caller))
        return true;
    return live_code_step(walk, callee, caller) ||
           (is_plausible && !skips_entry(walk, callee, frame_pointer) &&
            step_by_frame_pointer(walk, callee, caller)) ||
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
        if (!holds_return_address(walk, slot, caller))
            continue;
        if (found)
            return false;
        found = slot;
    }
    if (!found || walk->stack.missed || !holds_return_address(walk, found, caller))
        return false;
    return_from_slot(found, caller);
    return caller->rule.kind == RULE_ROOT ||
           caller->rule.flags & (RULE_IN_ENTRY | RULE_AFTER_CLONE);
}

/* Threaded interpreters call a first handler through a pointer, and jump from one to the next. */
static bool step_by_tail_call(struct walk *walk, const struct frame_state *callee,
                              struct frame_state *caller)
{
    return callee->rule.kind == RULE_OFFSETS && callee->rule.flags & RULE_TENTATIVE &&
           walk_try_rule(walk, &callee->rule, callee, caller) &&
           (caller->rule.flags & RULE_AFTER_INDIRECT_CALL || caller->range->is_jit);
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

static bool guess_step(struct walk *walk, const struct frame_state *callee,
                       struct frame_state *caller)
{
    if (callee->range->is_jit)
        return step_in_jit_code(walk, callee, caller);
    if (!callee->range->binary)
        return step_by_own_frame_pointer(walk, callee, caller);
    if (rule_is_from_table(&callee->rule))
        return step_by_instructions(walk, callee, caller);
    return step_by_tail_call(walk, callee, caller) || step_without_frame(walk, callee, caller) ||
           step_by_stored_sp(walk, callee, caller) ||
           step_by_own_frame_pointer(walk, callee, caller) ||
           step_to_only_caller(walk, callee, caller);
}

bool fallback_step(struct walk *walk, const struct frame_state *callee, struct frame_state *caller)
{
    if (callee->range->binary && !rule_is_from_table(&callee->rule) &&
        step_by_call(walk, callee, caller))
        return true;
    walk->guessed = true;
    return guess_step(walk, callee, caller);
}
