/* A stack machine with bounded depth and running time. */
#include "unwind/expression.h"

#include <dwarf.h>

enum {
    MAX_DEPTH = 32,
    MAX_STEPS = 256,
};

struct evaluation {
    const struct expression_context *context;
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

static bool apply_binary(uint8_t opcode, uint64_t a, uint64_t b, uint64_t *result)
{
    int64_t signed_a = (int64_t)a, signed_b = (int64_t)b;
    if (!b && (opcode == DW_OP_div || opcode == DW_OP_mod))
        return false;
    /* clang-format off */
    switch (opcode) {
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

/* `offset` is where to read one from, or NULL for none. */
static void push_register(struct evaluation *state, uint64_t number, struct cursor *offset)
{
    uint64_t value = 0;
    state->failed |= !registers_get(state->context->registers, number, &value);
    push(state, value + (offset ? (uint64_t)cursor_signed_varint(offset) : 0));
}

static void dereference(struct evaluation *state, uint64_t size)
{
    uint64_t word = 0;
    state->failed |= size > WORD_SIZE || !stack_read(state->context->stack, pop(state), &word);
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

static uint64_t read_constant(struct cursor *in, uint8_t opcode)
{
    /* clang-format off */
    switch (opcode) {
    case DW_OP_const1u: return cursor_u8(in);
    case DW_OP_const1s: return (uint64_t)(int8_t)cursor_u8(in);
    case DW_OP_const2u: return cursor_u16(in);
    case DW_OP_const2s: return (uint64_t)(int16_t)cursor_u16(in);
    case DW_OP_const4u: return cursor_u32(in);
    case DW_OP_const4s: return (uint64_t)(int32_t)cursor_u32(in);
    case DW_OP_constu:  return cursor_varint(in);
    case DW_OP_consts:  return (uint64_t)cursor_signed_varint(in);
    default:            return cursor_u64(in);
    }
    /* clang-format on */
}

static void apply(struct evaluation *state, struct cursor *in, uint8_t opcode)
{
    uint64_t top;
    /* clang-format off */
    switch (opcode) {
    case DW_OP_nop:                      break;
    case DW_OP_lit0 ... DW_OP_lit31:     push(state, opcode - DW_OP_lit0); break;
    case DW_OP_const1u ... DW_OP_consts: push(state, read_constant(in, opcode)); break;
    case DW_OP_addr:                     push(state, cursor_u64(in) + state->context->bias); break;
    case DW_OP_reg0 ... DW_OP_reg31:     push_register(state, opcode - DW_OP_reg0, NULL); break;
    case DW_OP_regx:                     push_register(state, cursor_varint(in), NULL); break;
    case DW_OP_breg0 ... DW_OP_breg31:   push_register(state, opcode - DW_OP_breg0, in); break;
    case DW_OP_bregx:                    push_register(state, cursor_varint(in), in); break;
    case DW_OP_deref:                    dereference(state, WORD_SIZE); break;
    case DW_OP_deref_size:               dereference(state, cursor_u8(in)); break;
    case DW_OP_dup:                      push(state, peek(state, 0)); break;
    case DW_OP_over:                     push(state, peek(state, 1)); break;
    case DW_OP_pick:                     push(state, peek(state, cursor_u8(in))); break;
    case DW_OP_drop:                     pop(state); break;
    case DW_OP_swap:                     rotate(state, 2); break;
    case DW_OP_rot:                      rotate(state, 3); break;
    case DW_OP_neg:                      push(state, -pop(state)); break;
    case DW_OP_not:                      push(state, ~pop(state)); break;
    case DW_OP_plus_uconst:              push(state, pop(state) + cursor_varint(in)); break;
    /* clang-format on */
    case DW_OP_abs:
        top = pop(state);
        push(state, (int64_t)top < 0 ? -top : top);
        break;
    default:
        top = pop(state);
        state->failed |= !apply_binary(opcode, pop(state), top, &top);
        push(state, top);
    }
}

bool expression_evaluate(struct cursor expression, const struct expression_context *context,
                         uint64_t *result)
{
    struct evaluation state = { .context = context };
    if (context->has_cfa)
        push(&state, context->cfa);
    struct cursor in = expression;
    for (int steps = 0; in.left && !state.failed && steps < MAX_STEPS; steps++) {
        uint8_t opcode = cursor_u8(&in);
        if (opcode != DW_OP_skip && opcode != DW_OP_bra) {
            apply(&state, &in, opcode);
            continue;
        }
        uint64_t distance = read_constant(&in, DW_OP_const2s);
        if (!in.failed && (opcode == DW_OP_skip || pop(&state)))
            in = cursor_at(expression, expression.left - in.left + distance);
    }
    *result = pop(&state);
    return !in.left && !in.failed && !state.failed;
}
