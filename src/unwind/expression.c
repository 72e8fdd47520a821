/* A stack machine with bounded depth and running time. */
#include "unwind/expression.h"

#include <dwarf.h>

enum {
    MAX_DEPTH = 32,
    MAX_STEPS = 256,
};

struct evaluation {
    uint64_t values[MAX_DEPTH];
    size_t depth;
    bool failed;
};

static void push(struct evaluation *state, uint64_t value)
{
    if (state->depth == MAX_DEPTH)
        state->failed = true;
    else
        state->values[state->depth++] = value;
}

static uint64_t peek(struct evaluation *state, uint64_t from_top)
{
    if (from_top < state->depth)
        return state->values[state->depth - 1 - from_top];
    state->failed = true;
    return 0;
}

static uint64_t pop(struct evaluation *state)
{
    uint64_t value = peek(state, 0);
    state->depth -= state->depth > 0;
    return value;
}

static bool apply_binary(uint8_t atom, uint64_t a, uint64_t b, uint64_t *result)
{
    int64_t signed_a = (int64_t)a, signed_b = (int64_t)b;
    if (!b && (atom == DW_OP_div || atom == DW_OP_mod))
        return false;
    /* clang-format off */
    switch (atom) {
    case DW_OP_and:   *result = a & b; break;
    case DW_OP_or:    *result = a | b; break;
    case DW_OP_xor:   *result = a ^ b; break;
    case DW_OP_plus:  *result = a + b; break;
    case DW_OP_minus: *result = a - b; break;
    case DW_OP_mul:   *result = a * b; break;
    case DW_OP_mod:   *result = a % b; break;
    case DW_OP_div:   *result = signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b); break;
    case DW_OP_shl:   *result = b < 64 ? a << b : 0; break;
    case DW_OP_shr:   *result = b < 64 ? a >> b : 0; break;
    case DW_OP_shra:  *result = (uint64_t)(signed_a >> (b < 64 ? b : 63)); break;
    case DW_OP_eq:    *result = a == b; break;
    case DW_OP_ne:    *result = a != b; break;
    case DW_OP_lt:    *result = signed_a < signed_b; break;
    case DW_OP_le:    *result = signed_a <= signed_b; break;
    case DW_OP_gt:    *result = signed_a > signed_b; break;
    case DW_OP_ge:    *result = signed_a >= signed_b; break;
    default:          return false;
    }
    /* clang-format on */
    return true;
}

static void push_register(struct evaluation *state, const struct registers *registers,
                          uint64_t number, uint64_t offset)
{
    uint64_t value = 0;
    state->failed |= !registers_get(registers, number, &value);
    push(state, value + offset);
}

static void dereference(struct evaluation *state, struct stack_memory *stack, uint64_t size)
{
    uint64_t word = 0;
    state->failed |= size > WORD_SIZE || !stack_read(stack, pop(state), &word);
    push(state, size < WORD_SIZE ? word & ((UINT64_C(1) << size * 8) - 1) : word);
}

/* Moves the top value below the `count` - 1 values under it. */
static void rotate(struct evaluation *state, size_t count)
{
    if (state->depth < count) {
        state->failed = true;
        return;
    }
    uint64_t *lowest = &state->values[state->depth - count];
    uint64_t top = lowest[count - 1];
    memmove(lowest + 1, lowest, (count - 1) * sizeof(*lowest));
    *lowest = top;
}

static void apply(struct evaluation *state, const Dwarf_Op *op,
                  const struct expression_context *context)
{
    const struct registers *registers = context->registers;
    uint64_t top;
    /* clang-format off */
    switch (op->atom) {
    case DW_OP_nop:                       break;
    case DW_OP_lit0 ... DW_OP_lit31:      push(state, op->atom - DW_OP_lit0); break;
    case DW_OP_const1u ... DW_OP_consts:  push(state, op->number); break;
    case DW_OP_addr:                      push(state, op->number + context->bias); break;
    case DW_OP_call_frame_cfa:            push(state, context->cfa); break;
    case DW_OP_reg0 ... DW_OP_reg31:      push_register(state, registers, op->atom - DW_OP_reg0, 0); break;
    case DW_OP_regx:                      push_register(state, registers, op->number, 0); break;
    case DW_OP_breg0 ... DW_OP_breg31:    push_register(state, registers, op->atom - DW_OP_breg0, op->number); break;
    case DW_OP_bregx:                     push_register(state, registers, op->number, op->number2); break;
    case DW_OP_deref:                     dereference(state, context->stack, WORD_SIZE); break;
    case DW_OP_deref_size:                dereference(state, context->stack, op->number); break;
    case DW_OP_dup:                       push(state, peek(state, 0)); break;
    case DW_OP_over:                      push(state, peek(state, 1)); break;
    case DW_OP_pick:                      push(state, peek(state, op->number)); break;
    case DW_OP_drop:                      pop(state); break;
    case DW_OP_swap:                      rotate(state, 2); break;
    case DW_OP_rot:                       rotate(state, 3); break;
    case DW_OP_neg:                       push(state, -pop(state)); break;
    case DW_OP_not:                       push(state, ~pop(state)); break;
    case DW_OP_plus_uconst:               push(state, pop(state) + op->number); break;
    /* clang-format on */
    case DW_OP_abs:
        top = pop(state);
        push(state, (int64_t)top < 0 ? -top : top);
        break;
    default:
        top = pop(state);
        state->failed |= !apply_binary(op->atom, pop(state), top, &top);
        push(state, top);
    }
}

/* The index of the operation that a branch leads to: `count` for the end, SIZE_MAX for none. */
static size_t branch_target(const Dwarf_Op *ops, size_t count, const Dwarf_Op *branch)
{
    enum {
        BRANCH_SIZE = 3
    };
    int64_t target = (int64_t)branch->offset + BRANCH_SIZE + (int16_t)branch->number;
    for (size_t i = 0; i < count; i++) {
        /* libdw may put an operation of its own first, which has no offset in the file. */
        if (ops[i].atom != DW_OP_call_frame_cfa && (int64_t)ops[i].offset >= target)
            return (int64_t)ops[i].offset == target ? i : SIZE_MAX;
    }
    return count;
}

bool expression_evaluate(const Dwarf_Op *ops, size_t count,
                         const struct expression_context *context, uint64_t *result)
{
    if (count > MAX_STEPS)
        return false;
    struct evaluation state = { 0 };
    size_t next = 0;
    for (int steps = 0; next < count && !state.failed && steps < MAX_STEPS; steps++) {
        const Dwarf_Op *op = &ops[next++];
        if (op->atom != DW_OP_skip && op->atom != DW_OP_bra)
            apply(&state, op, context);
        else if (op->atom == DW_OP_skip || pop(&state))
            next = branch_target(ops, count, op);
    }
    *result = pop(&state);
    return next == count && !state.failed;
}
