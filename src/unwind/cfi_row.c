/*
 * libdw can do this too, but it sizes each row by the highest register that the entry names, so six
 * bytes in a target's file can cost gigabytes. Here time and memory are fixed.
 */
#include "unwind/cfi_row.h"

#include <dwarf.h>

enum {
    MAX_INSTRUCTIONS = 1 << 17,
    MAX_REMEMBERED_ROWS = 8,
    OPERAND_MASK = 0x3f, /* of the three instructions that hold an operand in their own byte */
};

struct interpreter {
    const struct fde *fde;
    struct cursor in;
    uint64_t vaddr; /* at which `row` starts to hold */
    struct cfi_row *row;
    struct cfi_row initial;
    struct cfi_row remembered[MAX_REMEMBERED_ROWS];
    size_t remembered_count;
};

static int64_t scaled(const struct interpreter *state, uint64_t factor)
{
    return (int64_t)(factor * (uint64_t)state->fde->data_alignment);
}

static int64_t read_offset(struct interpreter *state, bool is_signed)
{
    struct cursor *in = &state->in;
    return scaled(state, is_signed ? (uint64_t)cursor_signed_varint(in) : cursor_varint(in));
}

static struct cursor read_expression(struct cursor *in)
{
    return cursor_take(in, cursor_varint(in));
}

static struct location read_location(struct interpreter *state, uint8_t opcode, uint64_t number)
{
    struct cursor *in = &state->in;
    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        return (struct location){ LOCATION_AT_OFFSET,
                                  .offset = read_offset(state, opcode != DW_CFA_offset_extended) };
    case DW_CFA_GNU_negative_offset_extended:
        return (struct location){ LOCATION_AT_OFFSET, .offset = scaled(state, -cursor_varint(in)) };
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        return (struct location){ LOCATION_IS_OFFSET,
                                  .offset = read_offset(state, opcode != DW_CFA_val_offset) };
    case DW_CFA_register:
        return (struct location){ LOCATION_IS_REGISTER, .number = cursor_varint(in) };
    case DW_CFA_expression:
        return (struct location){ LOCATION_AT_EXPRESSION, .expression = read_expression(in) };
    case DW_CFA_val_expression:
        return (struct location){ LOCATION_IS_EXPRESSION, .expression = read_expression(in) };
    case DW_CFA_restore_extended:
        return state->initial.registers[number < REGISTER_COUNT ? number : 0];
    case DW_CFA_undefined:
        return (struct location){ LOCATION_UNDEFINED };
    case DW_CFA_same_value:
        return (struct location){ LOCATION_UNCHANGED };
    default:
        cursor_fail(in);
        return (struct location){ LOCATION_UNDEFINED };
    }
}

/* No step of the walk needs a vector register, so their rules are dropped. */
static void set_register(struct interpreter *state, uint8_t opcode, uint64_t number)
{
    struct location location = read_location(state, opcode, number);
    if (number < REGISTER_COUNT)
        state->row->registers[number] = location;
}

static void set_cfa(struct interpreter *state, uint8_t opcode)
{
    struct location *cfa = &state->row->cfa;
    if (opcode == DW_CFA_def_cfa_expression) {
        cfa->kind = LOCATION_IS_EXPRESSION;
        cfa->expression = read_expression(&state->in);
        return;
    }
    if (opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf) {
        cfa->kind = LOCATION_IS_REGISTER;
        cfa->number = cursor_varint(&state->in);
    }
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
        cfa->offset = (int64_t)cursor_varint(&state->in);
    else if (opcode != DW_CFA_def_cfa_register)
        cfa->offset = read_offset(state, true);
}

/* Returns by how many units of code it advances. */
static uint64_t execute(struct interpreter *state, uint8_t opcode)
{
    struct cursor *in = &state->in;
    switch (opcode) {
    case DW_CFA_advance_loc ... DW_CFA_advance_loc | OPERAND_MASK:
        return opcode & OPERAND_MASK;
    case DW_CFA_advance_loc1:
        return cursor_u8(in);
    case DW_CFA_advance_loc2:
        return cursor_u16(in);
    case DW_CFA_advance_loc4:
        return cursor_u32(in);
    case DW_CFA_offset ... DW_CFA_offset | OPERAND_MASK:
        set_register(state, DW_CFA_offset_extended, opcode & OPERAND_MASK);
        break;
    case DW_CFA_restore ... DW_CFA_restore | OPERAND_MASK:
        set_register(state, DW_CFA_restore_extended, opcode & OPERAND_MASK);
        break;
    case DW_CFA_def_cfa ... DW_CFA_def_cfa_expression:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_offset_sf:
        set_cfa(state, opcode);
        break;
    case DW_CFA_remember_state:
        if (state->remembered_count == MAX_REMEMBERED_ROWS)
            cursor_fail(in);
        else
            state->remembered[state->remembered_count++] = *state->row;
        break;
    case DW_CFA_restore_state:
        if (state->remembered_count)
            *state->row = state->remembered[--state->remembered_count];
        else
            cursor_fail(in);
        break;
    case DW_CFA_GNU_args_size:
        cursor_varint(in);
        break;
    case DW_CFA_nop:
        break;
    default:
        /* Every return address is stripped, so it does not matter which are signed. */
        if (!ARCH_IS_SIGNING_CFA_OPCODE(opcode))
            set_register(state, opcode, cursor_varint(in));
    }
    return 0;
}

static bool run(struct interpreter *state, struct cursor instructions, uint64_t vaddr)
{
    state->in = instructions;
    for (int count = 0; state->in.left && state->vaddr <= vaddr; count++) {
        if (count == MAX_INSTRUCTIONS)
            return false;
        state->vaddr += execute(state, cursor_u8(&state->in)) * state->fde->code_alignment;
    }
    return !state->in.failed;
}

bool cfi_row_at(const struct fde *fde, uint64_t vaddr, struct cfi_row *row)
{
    *row = (struct cfi_row){ .is_signal_frame = fde->is_signal_frame };
    row->registers[REGISTER_SP].kind = LOCATION_IS_OFFSET;

    struct interpreter state; /* not zeroed: most of it is seldom used */
    state.fde = fde;
    state.vaddr = fde->range.start_vaddr;
    state.row = row;
    state.initial = *row;
    state.remembered_count = 0;
    if (fde->return_register != REGISTER_RETURN_ADDRESS ||
        !run(&state, fde->common_instructions, vaddr))
        return false;
    state.initial = *row;
    return run(&state, fde->instructions, vaddr);
}
