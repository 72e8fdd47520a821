/*
 * A Go thread has a system stack, and runs goroutines on stacks of their own. The few assembly
 * functions that move between them have kept their names and ways since Go 1.16: see
 * runtime/asm_amd64.s.
 */
#include "unwind/go.h"

#include "arch/x86_64/decode.h"
#include "binary/gopclntab.h"
#include "unwind/arch.h"
#include "unwind/go_threads.h"

static const struct role {
    const char *name;
    uint8_t kind, flags;
    bool is_emulated; /* its frame size alone does not recover the caller */
} roles[] = {
    { "runtime.goexit", RULE_ROOT },
    { "runtime.mstart", RULE_ROOT },
    { "runtime.rt0_go", RULE_ROOT },
    { "runtime.systemstack", RULE_GO_SYSTEM_STACK },
    { "runtime.asmcgocall", RULE_GO_CALL_C },
    { "runtime.cgocallback", RULE_GO_CALLBACK },
    { "runtime.morestack", RULE_GO_MORE_STACK },
    { "runtime.mcall", RULE_GO_SCHEDULE },
    { "runtime.gogo", RULE_GO_RESUME },
    { "gogo", RULE_GO_RESUME },
    { "runtime.asyncPreempt", RULE_OFFSETS, RULE_INTERRUPTS },
    { "runtime.sigpanic", RULE_OFFSETS, RULE_INTERRUPTS },
    { "runtime.sigpanic0", RULE_OFFSETS, RULE_INTERRUPTS },
    { "runtime.sigtramp", RULE_OFFSETS },
    { "runtime.clone", RULE_OFFSETS, RULE_AFTER_CLONE, true },
    { "runtime.nanotime1", RULE_OFFSETS, 0, true },
    { "runtime.walltime1", RULE_OFFSETS, 0, true },
    { "crosscall2", RULE_OFFSETS, 0, true },
};

static struct role role_of(const struct gopclntab *table, const struct go_function *function)
{
    for (size_t i = 0; i < ARRAY_LEN(roles); i++)
        if (strcmp(function->name, roles[i].name) == 0 && !gopclntab_is_adapter(table, function))
            return roles[i];
    return (struct role){
        .kind = function->flags & GO_FUNCTION_TOP_FRAME ? RULE_ROOT : RULE_OFFSETS,
        .is_emulated = function->flags & GO_FUNCTION_WRITES_SP,
    };
}

static bool can_return_to(const struct code *code, uint64_t vaddr)
{
    /* Up to Go 1.17, a deferred function returns to the call that runs the next one. */
    struct call call;
    struct x86_instruction next;
    return arch_call_before(code, vaddr, &call) ||
           (x86_decode_at(code, vaddr, &next) && next.operation == X86_CALL);
}

/*
 * asmcgocall keeps two words on the system stack: where it came from, and the goroutine or 0.
 * After C returns, it first loads the goroutine into rdi, or if it had none, the other word.
 */
static bool find_words_of_asmcgocall(const struct code *code, uint64_t vaddr, int16_t *offset)
{
    struct x86_instruction instruction;
    for (int i = 0; i < 4 && x86_decode_at(code, vaddr, &instruction); i++) {
        if (instruction.operation == X86_LOAD && instruction.source == REGISTER_SP) {
            *offset =
                (int16_t)(instruction.offset - (instruction.target == REGISTER_DI ? WORD_SIZE : 0));
            return true;
        }
        vaddr += instruction.size;
    }
    return false;
}

bool go_rule(struct binary *binary, uint64_t vaddr, bool is_return, struct rule *rule)
{
    const struct gopclntab *table = gopclntab_of(binary);
    const struct code code = { .binary = binary };
    struct go_function function;
    int32_t size;
    if (!table || !gopclntab_find(table, vaddr - is_return, &function) ||
        !gopclntab_frame_size(table, &function, vaddr - is_return, &size) ||
        size > INT32_MAX - WORD_SIZE)
        return false;

    struct role role = role_of(table, &function);
    if (role.kind != RULE_ROOT && is_return && !can_return_to(&code, vaddr)) {
        *rule = (struct rule){ .flags = RULE_BAD_RETURN };
        return true;
    }
    if (role.is_emulated || size < 0) {
        if (arch_emulate_to_return(&code, vaddr, is_return, rule) &&
            !(rule->flags & RULE_TENTATIVE)) {
            rule->flags = arch_follows_clone(&code, vaddr) && !is_return ? RULE_AFTER_CLONE : 0;
            return true;
        }
        if (role.flags & RULE_AFTER_CLONE) /* only the new thread never returns from it */
            role.kind = RULE_ROOT;
    }

    *rule = rule_with_cfa(REGISTER_SP, size + WORD_SIZE);
    rule->kind = role.kind;
    rule->flags = role.flags;
    /* Go preserves no register. Its few frameless functions that C calls leave them alone. */
    for (int i = 0; size && i < CALLEE_SAVED_COUNT; i++)
        rule->saved[i] = SAVED_LOST;
    if (role.kind == RULE_GO_CALL_C &&
        !(is_return && find_words_of_asmcgocall(&code, vaddr, &rule->go_words_offset)))
        rule->kind = RULE_GO_SYSTEM_STACK;
    return true;
}

static bool is_on_goroutine_stack(const struct walk *walk, const struct frame_state *frame)
{
    const struct runtime_stacks *go = &walk->input->snapshot->runtime_stacks;
    return frame_sp(frame) >= go->stack_start && frame_sp(frame) < go->stack_end;
}

/* Whether the direct call that ends at `return_addr` is to a function whose name starts so. */
static bool returns_from(struct walk *walk, uint64_t return_addr, const char *prefix)
{
    const struct code_range *range = walk_find_range(walk, return_addr - 1);
    const struct gopclntab *table = range && range->binary ? gopclntab_of(range->binary) : NULL;
    if (!table)
        return false;
    uint64_t vaddr = return_addr - range->bias;
    struct call call;
    struct go_function function;
    return arch_call_before(&(struct code){ .binary = range->binary }, vaddr, &call) &&
           call.is_direct && gopclntab_find(table, call.target_addr, &function) &&
           strncmp(function.name, prefix, strlen(prefix)) == 0;
}

bool go_is_root(struct walk *walk, const struct frame_state *frame)
{
    const struct runtime_stacks *go = &walk->input->snapshot->runtime_stacks;
    if (!go_threads_are_readable(frame->range->binary) || is_on_goroutine_stack(walk, frame))
        return false;
    /* The scheduler never returns. morestack enters it when the goroutine is to be pre-empted. */
    return frame->rule.kind == RULE_GO_SCHEDULE ||
           (frame->rule.kind == RULE_GO_MORE_STACK && go->system_sp &&
            !returns_from(walk, go->saved_ip, "runtime.morestack"));
}

/* Steps as if the function were back at the stack pointer that it had before it switched. */
static bool step_from(struct walk *walk, const struct frame_state *callee, uint64_t sp,
                      struct frame_state *caller)
{
    struct frame_state before = *callee;
    before.registers.known = 0;
    registers_set(&before.registers, REGISTER_SP, sp);
    struct rule rule = rule_with_cfa(REGISTER_SP, callee->rule.cfa_offset);
    return sp && walk_try_rule(walk, &rule, &before, caller);
}

static bool step_out_of_c(struct walk *walk, const struct frame_state *callee,
                          struct frame_state *caller)
{
    uint64_t addr = frame_sp(callee) + (uint64_t)callee->rule.go_words_offset;
    uint64_t origin, goroutine;
    if (!stack_read(&walk->stack, addr, &origin) ||
        !stack_read(&walk->stack, addr + WORD_SIZE, &goroutine))
        return false;
    /* A goroutine's stack can move, so a place on it is kept as a depth. */
    return step_from(walk, callee,
                     goroutine ? walk->input->snapshot->runtime_stacks.stack_end - origin : origin,
                     caller);
}

static bool step_out_of_callback(struct walk *walk, const struct frame_state *callee,
                                 struct frame_state *caller)
{
    uint64_t sp = walk->go_system_sp;
    /* Its frame on the system stack begins with the place of the callback before it. */
    return stack_read(&walk->stack, sp, &walk->go_system_sp) && step_from(walk, callee, sp, caller);
}

static bool step_to_saved_ip(struct walk *walk, uint64_t sp, struct frame_state *caller)
{
    struct registers *registers = &caller->registers;
    *registers = (struct registers){ 0 };
    registers_set(registers, REGISTER_SP, sp);
    registers_set(registers, REGISTER_IP, walk->input->snapshot->runtime_stacks.saved_ip);
    /* A new goroutine waits at its first instruction, so this is not always a return address. */
    registers->interrupted = !returns_from(walk, frame_ip(caller), "");
    return sp && walk_place(walk, caller);
}

bool go_step(struct walk *walk, const struct frame_state *callee, struct frame_state *caller)
{
    const struct runtime_stacks *go = &walk->input->snapshot->runtime_stacks;
    if (!go_threads_are_readable(callee->range->binary))
        return false;
    uint64_t sp = frame_sp(callee);
    bool on_goroutine = is_on_goroutine_stack(walk, callee);
    switch (callee->rule.kind) {
    case RULE_GO_CALL_C:
        return step_out_of_c(walk, callee, caller);
    case RULE_GO_CALLBACK:
        return on_goroutine ? step_out_of_callback(walk, callee, caller)
                            : step_from(walk, callee, sp, caller);
    case RULE_GO_RESUME:
        return on_goroutine ? step_to_saved_ip(walk, sp, caller)
                            : step_from(walk, callee, sp, caller);
    case RULE_GO_MORE_STACK:
        return on_goroutine ? step_from(walk, callee, sp, caller)
                            : step_to_saved_ip(walk, go->saved_sp, caller);
    default:
        break;
    }
    if (on_goroutine)
        return step_from(walk, callee, sp, caller);
    /* Called on the system stack, these functions stay there. */
    if (callee->registers.interrupted && step_from(walk, callee, sp, caller) &&
        (returns_from(walk, frame_ip(caller), "runtime.systemstack") ||
         returns_from(walk, frame_ip(caller), "runtime.asmcgocall")))
        return true;
    return step_from(walk, callee, go->saved_sp, caller);
}
