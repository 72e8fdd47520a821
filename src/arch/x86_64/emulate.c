/*
 * Runs code on symbols in place of numbers: each register holds "what register R held at first,
 * plus N", the word at such an address, or something unknown. Compiled code has one stack depth at
 * each instruction, so any one path will do, and no instruction is visited again.
 */
#include "arch/x86_64/decode.h"
#include "unwind/arch.h"

enum {
    MAX_STORES = 16,
    STORED_SP = X86_NO_REGISTER, /* as a base: what was loaded into the stack pointer */
};

struct value {
    enum __attribute__((packed)) {
        VALUE_UNKNOWN,
        VALUE_SUM,    /* base + offset */
        VALUE_LOADED, /* the word at base + offset */
    } kind;
    uint8_t base;
    int32_t offset;
};

struct store {
    struct value addr, value;
};

struct path {
    uint64_t addr;
    struct value registers[X86_NO_REGISTER + 1];
    struct store stores[MAX_STORES];
    size_t store_count;
    bool has_called;
    struct value sp_at_call; /* the highest, among those that count from the latest base */
    struct value stored_sp;  /* the load that STORED_SP stands for */
    enum x86_operation previous;
};

#include "unwind/exploration.h"

static struct value initial(uint8_t number)
{
    return (struct value){ VALUE_SUM, number, 0 };
}

static bool same(struct value a, struct value b)
{
    return a.kind != VALUE_UNKNOWN && a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

static bool is_at_or_above(struct value a, struct value b)
{
    return a.kind == VALUE_SUM && b.kind == VALUE_SUM && a.base == b.base && a.offset >= b.offset;
}

static struct value plus(struct value value, int64_t offset)
{
    if (offset &&
        (value.kind != VALUE_SUM || __builtin_add_overflow(value.offset, offset, &value.offset)))
        return (struct value){ VALUE_UNKNOWN };
    return value;
}

static struct value load(const struct path *path, struct value addr)
{
    if (addr.kind != VALUE_SUM)
        return (struct value){ VALUE_UNKNOWN };
    for (size_t i = 0; i < path->store_count; i++)
        if (same(path->stores[i].addr, addr))
            return path->stores[i].value;
    addr.kind = VALUE_LOADED;
    return addr;
}

/* Registers are saved first, so the stores that find no room are those of mere data. */
static void store(struct path *path, struct value addr, struct value value)
{
    if (addr.kind != VALUE_SUM)
        return;
    size_t i = 0;
    while (i < path->store_count && !same(path->stores[i].addr, addr))
        i++;
    if (i == MAX_STORES)
        return;
    path->stores[i] = (struct store){ addr, value };
    path->store_count += i == path->store_count;
}

static void clobber(struct path *path, uint32_t registers)
{
    for (; registers; registers &= registers - 1)
        path->registers[__builtin_ctz(registers)].kind = VALUE_UNKNOWN;
}

static void pop(struct path *path, uint8_t target)
{
    struct value *sp = &path->registers[REGISTER_SP];
    struct value popped = load(path, *sp);
    *sp = plus(*sp, WORD_SIZE);
    if (target != X86_NO_REGISTER)
        path->registers[target] = popped;
}

static void note_call(struct path *path)
{
    struct value sp = path->registers[REGISTER_SP];
    if (!path->has_called || !is_at_or_above(path->sp_at_call, sp))
        path->sp_at_call = sp;
    path->has_called = true;
}

static void execute(struct path *path, const struct x86_instruction *instruction)
{
    struct value *sp = &path->registers[REGISTER_SP];
    struct value *target = &path->registers[instruction->target];
    struct value source = path->registers[instruction->source];
    switch (instruction->operation) {
    case X86_MOVE:
        *target = plus(source, instruction->offset);
        break;
    case X86_LOAD:
        *target = load(path, plus(source, instruction->offset));
        break;
    case X86_STORE:
        if (target->base == REGISTER_SP || target->base == REGISTER_BP)
            store(path, plus(*target, instruction->offset), source);
        break;
    case X86_PUSH:
        *sp = plus(*sp, -WORD_SIZE);
        store(path, *sp, source);
        break;
    case X86_POP:
        pop(path, instruction->target);
        break;
    case X86_LEAVE:
        *sp = path->registers[REGISTER_BP];
        pop(path, REGISTER_BP);
        break;
    case X86_CALL:
    case X86_CALL_INDIRECT:
        clobber(path, ALL_REGISTERS & ~CALLEE_SAVED_REGISTERS & ~REGISTER_BIT(REGISTER_SP));
        note_call(path);
        break;
    default:
        break;
    }
    clobber(path, instruction->clobbered);
    path->previous = instruction->operation;
    path->addr += instruction->size;
}

/* The rule at the path's start, given that the return address now lies at `slot`. */
static bool rule_for_slot(const struct path *path, struct value slot, struct rule *rule)
{
    struct value cfa = plus(slot, WORD_SIZE), return_addr = load(path, slot);
    if (cfa.kind != VALUE_SUM || (cfa.base == REGISTER_SP && cfa.offset < 0))
        return false;
    struct rule found = rule_with_cfa(cfa.base, cfa.offset);
    if (return_addr.kind == VALUE_SUM && !return_addr.offset)
        found.return_register = return_addr.base;
    else if (!same(return_addr, (struct value){ VALUE_LOADED, slot.base, slot.offset }))
        return false;

    for (int i = 0; i < CALLEE_SAVED_COUNT; i++) {
        struct value value = path->registers[callee_saved[i]];
        if (value.kind == VALUE_LOADED && value.base == cfa.base)
            found.saved[i] = rule_saved_at((int64_t)value.offset - cfa.offset);
        else if (!same(value, initial(callee_saved[i])))
            found.saved[i] = SAVED_LOST;
    }
    *rule = found;
    return true;
}

/* The same, where nothing casts doubt on it. */
static bool rule_at_start(const struct path *path, struct value slot, struct rule *rule)
{
    /* Past a call that never returns lies another function, which returns at the call's depth. */
    if (path->has_called && is_at_or_above(path->sp_at_call, slot))
        return false;
    return slot.base != STORED_SP && rule_for_slot(path, slot, rule);
}

/* For a return at which rule_at_start has failed. */
static void guess_at_return(const struct path *path, struct value slot, struct rule *rule)
{
    struct rule found;
    if (!rule_for_slot(path, slot, &found) || found.return_register != RETURN_ON_STACK)
        return;
    if (slot.base == STORED_SP && found.cfa_offset == (uint8_t)found.cfa_offset) {
        found.kind = RULE_STORED_SP;
        found.cfa_above_stored_sp = (uint8_t)found.cfa_offset;
        found.cfa_register = path->stored_sp.base;
        found.cfa_offset = path->stored_sp.offset;
    } else if (slot.base == REGISTER_SP && same(path->sp_at_call, slot)) {
        found.kind = RULE_FRAMELESS;
    } else {
        return;
    }
    found.flags = RULE_TENTATIVE;
    *rule = found;
}

/* Vector code aligns its stack, and keeps the earlier pointer in its frame until it returns. */
static void note_stored_sp(struct path *path)
{
    struct value *sp = &path->registers[REGISTER_SP];
    if (sp->kind == VALUE_LOADED && (sp->base == REGISTER_SP || sp->base == REGISTER_BP) &&
        path->stored_sp.kind == VALUE_UNKNOWN) {
        path->stored_sp = *sp;
        *sp = initial(STORED_SP);
    }
}

/* The rule at the path's end, given that it started where its function does. */
static bool rule_at_end(const struct path *path, struct rule *rule)
{
    uint8_t base = path->registers[REGISTER_SP].kind == VALUE_SUM ? REGISTER_SP : REGISTER_BP;
    struct value depth = path->registers[base];
    if (depth.kind != VALUE_SUM || depth.base != REGISTER_SP || depth.offset > 0 ||
        depth.offset < -INT32_MAX / 2)
        return false;
    *rule = rule_with_cfa(base, WORD_SIZE - depth.offset);
    for (int i = 0; i < CALLEE_SAVED_COUNT; i++) {
        struct value original = initial(callee_saved[i]);
        if (same(path->registers[callee_saved[i]], original))
            continue;
        rule->saved[i] = SAVED_LOST;
        for (const struct store *at = path->stores; at < path->stores + path->store_count; at++)
            if (at->addr.base == REGISTER_SP && same(at->value, original))
                rule->saved[i] = rule_saved_at((int64_t)at->addr.offset - WORD_SIZE);
    }
    return true;
}

/*
 * V8's bytecode handlers load the saved frame pointer, drop their frame and jump to the next. Their
 * callees pop arguments, so the stack pointer at a return address does not lead to the caller.
 */
static bool has_dropped_frame(const struct path *path)
{
    struct value sp = path->registers[REGISTER_SP];
    return same(path->registers[REGISTER_BP], (struct value){ VALUE_LOADED, REGISTER_BP, 0 }) &&
           is_at_or_above(sp, plus(initial(REGISTER_SP), WORD_SIZE));
}

/* Takes the rule from an instruction at which the return address has a known place. */
static bool reveals_return(struct emulation *emulation, const struct path *path,
                           const struct x86_instruction *instruction)
{
    struct value sp = path->registers[REGISTER_SP];
    switch (instruction->operation) {
    case X86_RETURN:
        if (rule_at_start(path, sp, &emulation->rule))
            return true;
        if (emulation->rule.kind == RULE_NONE && emulation->code->binary)
            guess_at_return(path, sp, &emulation->rule);
        return false;
    case X86_JUMP_SLOT:
        if (x86_is_lazy_binding_jump(emulation->code, path->addr))
            sp = plus(sp, 2 * WORD_SIZE);
        return rule_at_start(path, sp, &emulation->rule);
    case X86_JUMP_INDIRECT:
        if (has_dropped_frame(path))
            return rule_at_start(path, plus(initial(REGISTER_BP), WORD_SIZE), &emulation->rule);
        if (emulation->rule.kind != RULE_OFFSETS && rule_at_start(path, sp, &emulation->rule))
            emulation->rule.flags = RULE_TENTATIVE;
        return false;
    default:
        return false;
    }
}

static bool holds(const struct path *path, struct value value)
{
    for (int number = 0; number < REGISTER_IP; number++)
        if (same(path->registers[number], value))
            return true;
    return false;
}

/* A frame pointer points to its saved self, which lies just below the return address. */
static void note_frame_pointer(struct emulation *emulation, const struct path *path,
                               const struct x86_instruction *instruction)
{
    struct path after = *path;
    struct value sp = path->registers[REGISTER_SP], bp = initial(REGISTER_BP);
    execute(&after, instruction);
    /* A plain load may only walk a list, unless the return address was fetched before it. */
    bool ends_frame =
        same(after.registers[REGISTER_BP], load(path, bp)) &&
        (instruction->operation != X86_LOAD || holds(path, load(path, plus(bp, WORD_SIZE))));
    /* Only JIT compilers are sure to push nothing before it. */
    bool begins_frame = !emulation->code->binary && instruction->operation == X86_MOVE &&
                        instruction->source == REGISTER_SP && !instruction->offset &&
                        !path->has_called;
    if (ends_frame)
        sp = bp;
    else if (!begins_frame)
        return;
    after.registers[REGISTER_BP] = load(path, sp);
    rule_at_start(&after, plus(sp, WORD_SIZE), &emulation->rule);
}

static bool follow(struct emulation *emulation, struct path *path)
{
    while (emulation->visited.len < MAX_INSTRUCTIONS) {
        if (emulation->has_goal && path->addr == emulation->goal_addr)
            return rule_at_end(path, &emulation->rule);
        /* A path that has lost track of the stack must not stand in the way of one that has not. */
        bool is_new, knows_sp = path->registers[REGISTER_SP].kind == VALUE_SUM;
        map_insert(&emulation->visited, path->addr * 2 + knows_sp, &is_new);
        struct x86_instruction instruction;
        if (!is_new || !x86_decode_at(emulation->code, path->addr, &instruction))
            return false;
        if (instruction.operation == X86_JUMP_INDIRECT && path->previous == X86_ADD)
            instruction.operation = X86_JUMP_TABLE;
        if (!emulation->has_goal && reveals_return(emulation, path, &instruction))
            return true;
        if (!emulation->has_goal &&
            (instruction.target == REGISTER_BP || instruction.operation == X86_LEAVE))
            note_frame_pointer(emulation, path, &instruction);
        /* Padding after a call most likely ends the function, and only a return could disprove it.
         */
        if (emulation->has_goal && instruction.operation == X86_PADDING &&
            path->previous == X86_CALL)
            return false;

        execute(path, &instruction);
        if (!emulation->has_goal)
            note_stored_sp(path);
        switch (instruction.operation) {
        case X86_JUMP:
            path->addr += (uint64_t)instruction.offset;
            break;
        case X86_BRANCH:
            branch(emulation, path, path->addr + (uint64_t)instruction.offset);
            break;
        case X86_JUMP_TABLE:
            /* One of the cases usually comes next. If another function does, it is as after a call.
             */
            note_call(path);
            if (!emulation->has_goal)
                postpone(&emulation->after_calls, path, path->addr);
            return false;
        case X86_CALL:
        case X86_CALL_INDIRECT:
            postpone(&emulation->after_calls, path, path->addr);
            return false;
        case X86_JUMP_SLOT:
        case X86_JUMP_INDIRECT:
        case X86_RETURN:
        case X86_STOP:
            return false;
        default:
            break;
        }
    }
    return false;
}

static struct path path_begin(uint64_t addr, bool after_call)
{
    struct path path = { .addr = addr,
                         .has_called = after_call,
                         .sp_at_call = initial(REGISTER_SP) };
    for (int number = 0; number < REGISTER_IP; number++)
        path.registers[number] = initial(number);
    return path;
}

bool arch_emulate_to_return(const struct code *code, uint64_t addr, bool after_call,
                            struct rule *rule)
{
    return explore(&(struct emulation){ .code = code }, path_begin(addr, after_call), rule);
}

bool arch_emulate_from_start(const struct code *code, uint64_t start_addr, uint64_t addr,
                             struct rule *rule)
{
    struct emulation emulation = { .code = code, .has_goal = true, .goal_addr = addr };
    return explore(&emulation, path_begin(start_addr, false), rule);
}
