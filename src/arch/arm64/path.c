/* Only words on the stack are remembered, as only those can hold what a rule needs. */
#include "arch/arm64/path.h"

static const struct value unknown = { VALUE_UNKNOWN };

static struct value initial(unsigned number)
{
    return (struct value){ VALUE_SUM, (uint8_t)number, 0 };
}

static bool same(struct value a, struct value b)
{
    return a.kind != VALUE_UNKNOWN && a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

static struct value plus(struct value value, int64_t offset)
{
    if (offset &&
        (value.kind == VALUE_LOADED || __builtin_add_overflow(value.offset, offset, &value.offset)))
        return unknown;
    return value;
}

static struct value load(const struct path *path, struct value addr)
{
    if (addr.kind != VALUE_SUM)
        return unknown;
    for (size_t i = 0; i < path->store_count; i++)
        if (same(path->stores[i].addr, addr))
            return path->stores[i].value;
    addr.kind = VALUE_LOADED;
    return addr;
}

/* Registers are saved first, so the stores that find no room are those of mere data. */
static void store(struct path *path, struct value addr, unsigned number)
{
    if (addr.kind != VALUE_SUM || (addr.base != REGISTER_SP && addr.base != REGISTER_FP) ||
        number == A64_NO_REGISTER)
        return;
    size_t i = 0;
    while (i < path->store_count && !same(path->stores[i].addr, addr))
        i++;
    if (i == MAX_STORES)
        return;
    path->stores[i] = (struct store){ addr, path->registers[number] };
    path->store_count += i == path->store_count;
}

static void clobber(struct path *path, uint64_t registers)
{
    for (; registers; registers &= registers - 1)
        path->registers[__builtin_ctzll(registers)] = unknown;
}

struct path path_begin(uint64_t addr, bool after_call)
{
    struct path path = { .addr = addr, .has_called = after_call };
    for (unsigned number = 0; number < A64_NO_REGISTER; number++)
        path.registers[number] = initial(number);
    clobber(&path, after_call ? SCRATCH_REGISTERS : 0);
    return path;
}

void path_execute(struct path *path, const struct a64_instruction *instruction)
{
    struct value *registers = path->registers;
    struct value source = registers[instruction->source], second = registers[instruction->second];
    struct value sum = plus(source, instruction->offset);
    switch (instruction->operation) {
    case A64_MOVE:
        registers[instruction->target] = sum;
        break;
    case A64_CONSTANT:
        registers[instruction->target] = plus((struct value){ VALUE_NUMBER }, instruction->offset);
        break;
    case A64_ADD_REGISTER:
        registers[instruction->target] = second.kind == VALUE_NUMBER
                                             ? plus(source, second.offset * instruction->offset)
                                             : unknown;
        break;
    case A64_LOAD:
        registers[instruction->target] = load(path, sum);
        registers[instruction->second] = load(path, plus(sum, WORD_SIZE));
        break;
    case A64_STORE:
        store(path, sum, instruction->target);
        store(path, plus(sum, WORD_SIZE), instruction->second);
        break;
    case A64_SYSTEM_CALL:
        registers[REGISTER_RESULT] = unknown;
        break;
    case A64_CALL:
    case A64_CALL_INDIRECT:
        clobber(path, SCRATCH_REGISTERS);
        path->has_called = true;
        break;
    default:
        registers[instruction->target] = unknown;
    }
    if (instruction->writeback)
        registers[instruction->source] = plus(source, instruction->writeback);
    clobber(path, instruction->clobbered | REGISTER_BIT(A64_NO_REGISTER));
    path->addr += A64_SIZE;
}

static bool rule_for_cfa(const struct path *path, struct value cfa, struct value link,
                         struct rule *rule)
{
    if (cfa.kind != VALUE_SUM || (cfa.base == REGISTER_SP && cfa.offset < 0))
        return false;
    struct rule found = rule_with_cfa(cfa.base, cfa.offset);
    if (link.kind == VALUE_SUM && !link.offset && link.base != REGISTER_SP)
        found.return_register = link.base;
    else if (link.kind != VALUE_LOADED || link.base != cfa.base || link.offset >= cfa.offset ||
             (link.base == REGISTER_SP && link.offset < 0) ||
             !rule_set_return_offset(&found, (int64_t)link.offset - cfa.offset))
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

bool path_rule_at_start(const struct path *path, unsigned link, struct rule *rule)
{
    return rule_for_cfa(path, path->registers[REGISTER_SP], path->registers[link], rule);
}

bool path_rule_by_record(const struct path *path, struct rule *rule)
{
    struct value link = path->registers[REGISTER_LR];
    struct value end = plus((struct value){ VALUE_SUM, link.base, link.offset }, WORD_SIZE);
    return link.kind == VALUE_LOADED && rule_for_cfa(path, end, link, rule);
}

/* Where the path has put what the register held at first, as an offset from the first sp. */
static bool find_saved(const struct path *path, unsigned number, int32_t *offset)
{
    for (const struct store *at = path->stores; at < path->stores + path->store_count; at++) {
        *offset = at->addr.offset;
        if (at->addr.base == REGISTER_SP && same(at->value, initial(number)))
            return true;
    }
    return false;
}

bool path_rule_at_end(const struct path *path, struct rule *rule)
{
    uint8_t base = path->registers[REGISTER_SP].kind == VALUE_SUM ? REGISTER_SP : REGISTER_FP;
    struct value depth = path->registers[base];
    if (depth.kind != VALUE_SUM || depth.base != REGISTER_SP || depth.offset > 0 ||
        depth.offset < -INT32_MAX / 2)
        return false;
    struct rule found = rule_with_cfa(base, -depth.offset);
    int32_t offset;
    if (!same(path->registers[REGISTER_LR], initial(REGISTER_LR)) &&
        !(find_saved(path, REGISTER_LR, &offset) && rule_set_return_offset(&found, offset)))
        return false;
    for (int i = 0; i < CALLEE_SAVED_COUNT; i++) {
        if (same(path->registers[callee_saved[i]], initial(callee_saved[i])))
            continue;
        found.saved[i] = SAVED_LOST;
        if (find_saved(path, callee_saved[i], &offset))
            found.saved[i] = rule_saved_at(offset);
    }
    *rule = found;
    return true;
}
