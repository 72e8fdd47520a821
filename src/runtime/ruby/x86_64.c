/* What depends on the instructions of x86-64, in the interpreter and from YJIT. */
#include "runtime/ruby/machine_code.h"

#include "arch/x86_64/decode.h"
#include "runtime/ruby/abi.h"
#include "runtime/ruby/interpreter.h"
#include "unwind/walk.h"

enum {
    CONTEXT_REGISTER = REGISTER_R12,
    FIRST_ARGUMENT_REGISTER = REGISTER_DI,
    ENTRY_FRAME_SIZE = 32, /* with the return address */
    MAX_FRAME_SIZE = 256,
    FRAME_LINK_SIZE = 16, /* a saved frame pointer and the return address */
    MIN_LOOP_FRAME_SIZE = 128,
    MAX_CALLER_SIZE = 16 << 10,
    SLOT_CALL_SIZE = 6,
};

static bool has_operand(struct cursor code, uint32_t operand)
{
    return code.left && memmem(code.next, code.left, &operand, sizeof(operand));
}

/* It is a call by pointer, in a function that has the flags of a C method's frame at hand. */
bool ruby_calls_method(struct binary *binary, uint64_t return_vaddr)
{
    const struct code code = { binary };
    struct x86_instruction call;
    struct fde_range function;
    if (!x86_decode_last_call(code_before(&code, return_vaddr, X86_MAX_CALL_SIZE), &call) ||
        call.operation != X86_CALL_INDIRECT ||
        cursor_starts_with(code_before(&code, return_vaddr, SLOT_CALL_SIZE), "\xff\x15") ||
        !fde_index_find(binary, return_vaddr - 1, &function) ||
        function.end_vaddr - function.start_vaddr > MAX_CALLER_SIZE)
        return false;
    struct cursor in = code_at(&code, function.start_vaddr);
    struct cursor body = cursor_take(&in, function.end_vaddr - function.start_vaddr);
    return has_operand(body, RUBY_NEW_C_METHOD_FRAME) ||
           has_operand(body, RUBY_NEW_C_METHOD_FRAME | RUBY_FRAME_HAS_KEYWORDS);
}

static bool holds(const struct frame_state *frame, unsigned number, uint64_t wanted)
{
    uint64_t value;
    return registers_get(&frame->registers, number, &value) && value == wanted;
}

/*
 * YJIT's methods jump to one another, so all share the frame that their entry made: r13, r12 and
 * rbx, pushed in that order. Under --yjit-perf, and in ZJIT's entry, a frame pointer comes first.
 */
static struct rule rule_of_entry(const struct frame_state *callee, int32_t size)
{
    struct rule rule = rule_with_cfa(REGISTER_SP, size);
    bool has_frame_pointer =
        holds(callee, REGISTER_FP, frame_sp(callee) + (uint64_t)size - FRAME_LINK_SIZE);
    for (size_t i = 0; i < CALLEE_SAVED_COUNT; i++) {
        unsigned number = callee_saved[i];
        int place = number == REGISTER_R13 ? 2 : number == REGISTER_R12 ? 3 : 4;
        if (number == REGISTER_FP && has_frame_pointer)
            rule.saved[i] = -FRAME_LINK_SIZE;
        if (number != REGISTER_R13 && number != REGISTER_R12 && number != REGISTER_BX)
            continue;
        if (has_frame_pointer)
            rule.saved[i] = SAVED_LOST;
        else if (place * CALL_PUSH_SIZE <= size)
            rule.saved[i] = (int16_t)(-place * CALL_PUSH_SIZE);
    }
    return rule;
}

enum evidence {
    CALLED_BY_OTHER,
    CALLED_BY_INTERPRETER,
    CALLED_BY_LOOP,
};

static enum evidence try_size(struct walk *walk, const struct frame_state *callee, int32_t size,
                              struct frame_state *caller)
{
    struct rule rule = rule_of_entry(callee, size);
    if ((frame_sp(callee) + (uint64_t)size) % CALL_ALIGNMENT ||
        !walk_try_rule(walk, &rule, callee, caller) ||
        !(caller->rule.flags & RULE_AFTER_INDIRECT_CALL))
        return CALLED_BY_OTHER;
    const struct interpreter_file *file = readable_file_of(&ruby_language, caller->range->binary);
    uint64_t vaddr = frame_ip(caller) - caller->range->bias;
    if (!file)
        return CALLED_BY_OTHER;
    return interpreter_file_is_loop(file, vaddr) || interpreter_file_is_dispatch(file, vaddr)
               ? CALLED_BY_LOOP
               : CALLED_BY_INTERPRETER;
}

/* ZJIT's methods call one another, and keep frame pointers. */
static bool step_within_zjit(struct walk *walk, const struct frame_state *callee,
                             struct frame_state *caller)
{
    struct rule rule = rule_with_cfa(REGISTER_FP, FRAME_LINK_SIZE);
    for (size_t i = 0; i < CALLEE_SAVED_COUNT; i++)
        rule.saved[i] = callee_saved[i] == REGISTER_FP ? -FRAME_LINK_SIZE : SAVED_UNCHANGED;
    return walk_try_rule(walk, &rule, callee, caller) && caller->range->is_jit &&
           frame_sp(caller) > frame_sp(callee);
}

/*
 * Around some calls YJIT pushes more registers. Every word of its frame is fresh, so the first
 * return address is the true one. ZJIT's frames have stale words, and so come first; but what seems
 * to be their frame pointer may be that of a loop, further up, that compiled code has called.
 */
static bool step_while_running(struct walk *walk, const struct frame_state *callee,
                               struct frame_state *caller)
{
    bool may_be_zjit = step_within_zjit(walk, callee, caller);
    uint64_t limit = may_be_zjit ? frame_sp(caller) - MIN_LOOP_FRAME_SIZE : UINT64_MAX;
    for (int32_t size = CALL_PUSH_SIZE;
         size <= MAX_FRAME_SIZE && frame_sp(callee) + (uint64_t)size <= limit;
         size += CALL_PUSH_SIZE)
        if (try_size(walk, callee, size, caller) >=
            (may_be_zjit && size != ENTRY_FRAME_SIZE ? CALLED_BY_LOOP : CALLED_BY_INTERPRETER))
            return true;
    return may_be_zjit && step_within_zjit(walk, callee, caller);
}

bool yjit_step(void *state, struct walk *walk, const struct frame_state *callee,
               struct frame_state *caller)
{
    struct walked *walked = state;
    uint64_t context = walked->last_part.context_addr;
    if (context && holds(callee, CONTEXT_REGISTER, context)) {
        walked_claim_jit_frame(walked);
        return step_while_running(walk, callee, caller);
    }
    /* Without the context it is another's code, or is in its first or last few instructions. */
    if (!context || !callee->registers.interrupted)
        return false;
    enum evidence needed =
        holds(callee, FIRST_ARGUMENT_REGISTER, context) ? CALLED_BY_INTERPRETER : CALLED_BY_LOOP;
    for (int32_t size = CALL_PUSH_SIZE; size <= ENTRY_FRAME_SIZE; size += CALL_PUSH_SIZE) {
        if (try_size(walk, callee, size, caller) >= needed) {
            walked_claim_jit_frame(walked);
            return true;
        }
    }
    return false;
}
