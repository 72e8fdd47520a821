/*
 * A Go thread has a system stack, and runs goroutines on stacks of their own. The few assembly
 * functions that move between them have kept their names and ways since Go 1.16.
 */
#include "runtime/go/unwinding.h"

#include "runtime/go/abi.h"
#include "runtime/go/gopclntab.h"
#include "runtime/go/machine_code.h"
#include "unwind/arch.h"

/* The runtime_role of a rule: how its function changes stacks. */
enum stack_change {
    CHANGE_NONE,
    CHANGE_SYSTEM_STACK,
    CHANGE_CALL_C,
    CHANGE_CALLBACK,
    CHANGE_MORE_STACK,
    CHANGE_SCHEDULE,
    CHANGE_RESUME,
    CHANGE_INTERRUPTION, /* a signal's handler has made up the call, and pushed the link register */
};

static const struct role {
    const char *name;
    uint8_t kind, flags;
    bool is_emulated; /* its frame size alone does not recover the caller */
    enum stack_change change;
} roles[] = {
    { "runtime.goexit", RULE_ROOT },
    { "runtime.mstart", RULE_ROOT },
    { "runtime.rt0_go", RULE_ROOT },
    { "runtime.systemstack", RULE_RUNTIME, .change = CHANGE_SYSTEM_STACK },
    { "runtime.asmcgocall", RULE_RUNTIME, .change = CHANGE_CALL_C },
    { "runtime.cgocallback", RULE_RUNTIME, .change = CHANGE_CALLBACK },
    { "runtime.morestack", RULE_RUNTIME, .change = CHANGE_MORE_STACK },
#if ARCH_HAS_LINK_REGISTER
    { "runtime.morestack_noctxt", RULE_RUNTIME, .change = CHANGE_MORE_STACK },
#endif
    { "runtime.mcall", RULE_RUNTIME, .change = CHANGE_SCHEDULE },
    { "runtime.gogo", RULE_RUNTIME, .change = CHANGE_RESUME },
    { "gogo", RULE_RUNTIME, .change = CHANGE_RESUME },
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

/* Where a call pushes nothing, a frame's lowest word is its return address. */
static struct rule rule_of_frame(int32_t size)
{
    struct rule rule = rule_with_cfa(REGISTER_SP, size);
    if (ARCH_HAS_LINK_REGISTER && size > 0)
        rule_set_return_offset(&rule, -size);
    return rule;
}

bool go_rule(struct binary *binary, uint64_t vaddr, bool is_return, struct rule *rule)
{
    const struct gopclntab *table = gopclntab_of(binary);
    const struct code code = { .binary = binary };
    struct go_function function;
    int32_t size;
    if (!table || !gopclntab_find(table, vaddr - is_return, &function) ||
        !gopclntab_frame_size(table, &function, vaddr - is_return, &size) ||
        size > INT32_MAX - CALL_PUSH_SIZE)
        return false;

    struct role role = role_of(table, &function);
    if (role.kind != RULE_ROOT && is_return && !go_can_return_to(&code, vaddr)) {
        *rule = (struct rule){ .flags = RULE_BAD_RETURN };
        return true;
    }
    if (ARCH_HAS_LINK_REGISTER && role.flags & RULE_INTERRUPTS)
        role = (struct role){ .kind = RULE_RUNTIME, .change = CHANGE_INTERRUPTION };
    if (!is_return && go_has_dropped_frame(&code, vaddr)) {
        role = (struct role){ .kind = RULE_OFFSETS };
        size = 0;
    }
    if (role.is_emulated || (size < 0 && role.change != CHANGE_INTERRUPTION)) {
        if (arch_emulate_to_return(&code, vaddr, is_return, rule) &&
            !(rule->flags & RULE_TENTATIVE)) {
            rule->flags = arch_follows_clone(&code, vaddr) && !is_return ? RULE_AFTER_CLONE : 0;
            return true;
        }
        if (role.flags & RULE_AFTER_CLONE) /* only the new thread never returns from it */
            role.kind = RULE_ROOT;
    }

    *rule = rule_of_frame(size + CALL_PUSH_SIZE);
    rule->kind = role.kind;
    rule->flags = role.flags;
    if (role.kind == RULE_RUNTIME)
        rule->runtime_role = role.change;
    /* Go preserves no register. Its few frameless functions that C calls leave them alone. */
    for (int i = 0; size && i < CALLEE_SAVED_COUNT; i++)
        rule->saved[i] = SAVED_LOST;
    if (role.change == CHANGE_CALL_C &&
        !(is_return && go_find_words_of_asmcgocall(&code, vaddr, &rule->runtime_operand)))
        rule->runtime_role = CHANGE_SYSTEM_STACK;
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
    return frame->rule.runtime_role == CHANGE_SCHEDULE ||
           (frame->rule.runtime_role == CHANGE_MORE_STACK && go->system_sp &&
            !returns_from(walk, go->saved_ip, "runtime.morestack"));
}

/* Steps as if the function were back at the stack pointer that it had before it switched. */
static bool step_from(struct walk *walk, const struct frame_state *callee, uint64_t sp,
                      struct frame_state *caller)
{
    struct frame_state before = *callee;
    before.registers.known &= ARCH_HAS_LINK_REGISTER ? REGISTER_BIT(REGISTER_RETURN_ADDRESS) : 0;
    registers_set(&before.registers, REGISTER_SP, sp);
    struct rule rule = rule_of_frame(callee->rule.cfa_offset);
    return sp && walk_try_rule(walk, &rule, &before, caller);
}

static bool step_out_of_c(struct walk *walk, const struct frame_state *callee,
                          struct frame_state *caller)
{
    uint64_t addr = frame_sp(callee) + (uint64_t)callee->rule.runtime_operand;
    uint64_t place, goroutine;
    if (!stack_read(&walk->stack, addr, &place) ||
        !stack_read(&walk->stack, addr + (uint64_t)GO_CALLER_G_OFFSET, &goroutine))
        return false;
    /* A goroutine's stack can move, so a place on it is kept as a depth. */
    return step_from(walk, callee,
                     goroutine ? walk->input->snapshot->runtime_stacks.stack_end - place : place,
                     caller);
}

static bool step_out_of_callback(struct walk *walk, const struct frame_state *callee,
                                 struct frame_state *caller)
{
    uint64_t sp = walk->system_sp;
    /* Its frame on the system stack has the place of the callback before it. */
    return stack_read(&walk->stack, sp + GO_CALLBACK_LINK, &walk->system_sp) &&
           step_from(walk, callee, sp, caller);
}

static bool step_to_saved_ip(struct walk *walk, uint64_t sp, struct frame_state *caller)
{
    struct registers *registers = &caller->registers;
    *registers = (struct registers){ 0 };
    registers_set(registers, REGISTER_SP, sp);
    registers_set(registers, REGISTER_IP, walk->input->snapshot->runtime_stacks.saved_ip);
#if ARCH_HAS_LINK_REGISTER
    registers_set(registers, REGISTER_RETURN_ADDRESS,
                  walk->input->snapshot->runtime_stacks.saved_link);
#endif
    /* A new goroutine waits at its first instruction, so this is not always a return address. */
    registers->interrupted = !returns_from(walk, frame_ip(caller), "");
    return sp && walk_place(walk, caller);
}

#if ARCH_HAS_LINK_REGISTER

static bool step_out_of_interruption(struct walk *walk, const struct frame_state *callee,
                                     struct frame_state *caller)
{
    struct rule rule = rule_of_frame(callee->rule.cfa_offset);
    struct registers *registers = &caller->registers;
    uint64_t link;
    /* Its last instruction has restored all but the place to go on from. */
    bool is_ending = rule.cfa_offset < 0;
    if (is_ending)
        rule.return_register = GO_RESUME_REGISTER;
    if (!rule_step(&rule, &callee->registers, &walk->stack, registers))
        return false;
    if (is_ending ? registers_get(&callee->registers, REGISTER_RETURN_ADDRESS, &link)
                  : stack_read(&walk->stack, frame_sp(caller), &link))
        registers_set(registers, REGISTER_RETURN_ADDRESS, link);
    registers->known &= ~CALLEE_SAVED_REGISTERS;
    registers->values[REGISTER_SP] += CALL_ALIGNMENT;
    registers->interrupted = true;
    return walk_place(walk, caller);
}

/* These functions have no frame, so their first call loses the link register. By then the g has it.
 */
static bool step_without_frame(struct walk *walk, const struct frame_state *callee,
                               struct frame_state *caller)
{
    const struct runtime_stacks *go = &walk->input->snapshot->runtime_stacks;
    bool on_goroutine = is_on_goroutine_stack(walk, callee);
    bool has_switched = on_goroutine == (callee->rule.runtime_role == CHANGE_RESUME);
    uint64_t link;
    if (has_switched || !registers_get(&callee->registers, REGISTER_RETURN_ADDRESS, &link) ||
        returns_from(walk, link, "runtime.save_g"))
        return step_to_saved_ip(walk, on_goroutine ? frame_sp(callee) : go->saved_sp, caller);
    if (!step_from(walk, callee, frame_sp(callee), caller))
        return false;
    if (callee->rule.runtime_role == CHANGE_MORE_STACK &&
        registers_get(&callee->registers, GO_LINK_COPY_REGISTER, &link))
        registers_set(&caller->registers, REGISTER_RETURN_ADDRESS, link);
    return true;
}

#endif

bool go_step(struct walk *walk, const struct frame_state *callee, struct frame_state *caller)
{
    const struct runtime_stacks *go = &walk->input->snapshot->runtime_stacks;
#if ARCH_HAS_LINK_REGISTER
    enum stack_change change = callee->rule.runtime_role;
    if (change == CHANGE_INTERRUPTION)
        return step_out_of_interruption(walk, callee, caller);
    if (change == CHANGE_MORE_STACK || change == CHANGE_SCHEDULE || change == CHANGE_RESUME)
        return go_threads_are_readable(callee->range->binary) &&
               step_without_frame(walk, callee, caller);
#endif
    if (!go_threads_are_readable(callee->range->binary))
        return false;
    uint64_t sp = frame_sp(callee);
    bool on_goroutine = is_on_goroutine_stack(walk, callee);
    switch (callee->rule.runtime_role) {
    case CHANGE_CALL_C:
        return step_out_of_c(walk, callee, caller);
    case CHANGE_CALLBACK:
        return on_goroutine ? step_out_of_callback(walk, callee, caller)
                            : step_from(walk, callee, sp, caller);
    case CHANGE_RESUME:
        return on_goroutine ? step_to_saved_ip(walk, sp, caller)
                            : step_from(walk, callee, sp, caller);
    case CHANGE_MORE_STACK:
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
