/* A stripped file names no stub, so each is known by its instructions. */
#include "runtime/v8/stubs.h"

#include "runtime/v8/engine.h"
#include "unwind/walk.h"

enum {
    STUB_ALIGNMENT = 64,
    PROLOGUE_SIZE = 96, /* of the part that matters */
};

enum role {
    /* Baseline code calls one stub to build its frame, which keeps its own return address aside. */
    PROLOGUE_ENTERED,
    PROLOGUE_POPPED,
    PROLOGUE_PUSHED, /* the caller's frame pointer */
    PROLOGUE_FRAMED,
    /* The deoptimiser has built the interpreter's frames, and a return into the first of them. */
    AFTER_DEOPTIMISATION,
};

#define HAS_BYTES(in, text) \
    ((in).left >= sizeof(text) - 1 && !memcmp((in).next, text, sizeof(text) - 1))

/* `code` begins a stub, and the answer is for `offset` within it. */
static bool find_prologue_role(struct cursor code, size_t offset, struct rule *rule)
{
    struct cursor stub = cursor_take(&code, PROLOGUE_SIZE);
    /* mov r8, [rdi + n] ... pop r; push rbp; mov rbp, rsp ... push r; mov rax, [r13 + n] */
    const uint8_t *framing = HAS_BYTES(stub, "\x4c\x8b\x47")
                                 ? memmem(stub.next, stub.left, "\x55\x48\x89\xe5", 4)
                                 : NULL;
    if (!framing || framing[-2] != 0x41 || (framing[-1] & 0xf8) != 0x58)
        return false;
    uint8_t number = framing[-1] & 7, last[] = { 0x41, 0x50 | number, 0x49, 0x8b, 0x85 };
    const uint8_t *push = memmem(stub.next, stub.left, last, sizeof(last)),
                  *at = stub.next + offset;
    if (!push || push < framing || offset >= PROLOGUE_SIZE || at > push)
        return false;
    rule->runtime_operand = REGISTER_R8 + number;
    rule->runtime_role = at < framing        ? PROLOGUE_ENTERED
                         : at == framing     ? PROLOGUE_POPPED
                         : at == framing + 1 ? PROLOGUE_PUSHED
                                             : PROLOGUE_FRAMED;
    return true;
}

static bool find_role(struct binary *binary, uint64_t vaddr, bool is_return, struct rule *rule)
{
    /* mov rsp, rbp; pop rbp; mov rax, [rsp + 8]; ret 8 */
    if (is_return) {
        rule->runtime_role = AFTER_DEOPTIMISATION;
        return HAS_BYTES(binary_bytes_at(binary, vaddr),
                         "\x48\x8b\xe5\x5d\x48\x8b\x44\x24\x08\xc2\x08\x00");
    }
    for (size_t offset = vaddr % STUB_ALIGNMENT; offset < PROLOGUE_SIZE; offset += STUB_ALIGNMENT)
        if (find_prologue_role(binary_bytes_at(binary, vaddr - offset), offset, rule))
            return true;
    return false;
}

bool v8_find_rule(struct binary *binary, uint64_t vaddr, bool is_return, struct rule *rule)
{
    *rule = (struct rule){ .kind = RULE_RUNTIME };
    return readable_file_of(&v8_language, binary) && find_role(binary, vaddr, is_return, rule) &&
           engine_is_stub(binary, vaddr);
}

bool v8_is_root(struct walk *walk, const struct frame_state *frame)
{
    return false;
}

/* V8's code keeps nothing else in registers over a call. */
static struct rule rule_of_frame(void)
{
    struct rule rule = rule_with_cfa(REGISTER_BP, 2 * WORD_SIZE);
    for (int i = 0; i < CALLEE_SAVED_COUNT; i++)
        rule.saved[i] = callee_saved[i] == REGISTER_BP ? -2 * WORD_SIZE : SAVED_LOST;
    return rule;
}

/* No call has pushed such a return address: it is the start of a stub. There may be several. */
static bool step_into_interpreter(struct walk *walk, const struct frame_state *callee,
                                  struct frame_state *caller)
{
    struct rule rule = rule_of_frame();
    if (!rule_step(&rule, &callee->registers, &walk->stack, &caller->registers))
        return false;
    if (walk_place(walk, caller))
        return true;
    caller->rule = callee->rule;
    caller->rule.flags = RULE_PLANTED;
    return caller->range && caller->range->binary == callee->range->binary;
}

/* The baseline code is shown as it was before the stub began, without a frame. */
static bool step_out_of_prologue(struct walk *walk, const struct frame_state *callee,
                                 struct frame_state *caller)
{
    enum role role = callee->rule.runtime_role;
    uint64_t ip, bp, sp = frame_sp(callee) + (role == PROLOGUE_POPPED ? 0 : WORD_SIZE);
    if (!registers_get(&callee->registers, REGISTER_BP, &bp) ||
        !(role == PROLOGUE_ENTERED
              ? stack_read(&walk->stack, frame_sp(callee), &ip)
              : registers_get(&callee->registers, (uint64_t)callee->rule.runtime_operand, &ip)))
        return false;
    if (role == PROLOGUE_FRAMED) {
        sp = bp + WORD_SIZE;
        if (!stack_read(&walk->stack, bp, &bp))
            return false;
    }
    caller->registers = (struct registers){ 0 };
    registers_set(&caller->registers, REGISTER_IP, ip);
    registers_set(&caller->registers, REGISTER_SP, sp);
    registers_set(&caller->registers, REGISTER_BP, bp);
    if (!walk_place(walk, caller))
        return false;
    caller->rule = rule_with_cfa(REGISTER_SP, WORD_SIZE);
    caller->rule.flags = RULE_EMULATED;
    return caller->range->is_jit;
}

bool v8_step(struct walk *walk, const struct frame_state *callee, struct frame_state *caller)
{
    return callee->rule.runtime_role == AFTER_DEOPTIMISATION
               ? step_into_interpreter(walk, callee, caller)
               : step_out_of_prologue(walk, callee, caller);
}
