/*
 * x29 points to an interpreted frame, which holds its method and its caller's sp. While the frame
 * is being built, those are in registers. The layout is that of cpu/aarch64/frame_aarch64.hpp.
 */
#include <sys/param.h>

#include "arch/arm64/decode.h"
#include "runtime/hotspot/interpreter.h"

enum {
    SLOT_BYTECODE = 9 * WORD_SIZE,
    INTERPRETED_HEADER_SIZE = 10 * WORD_SIZE,
    METHOD_REGISTER = 12,
    OPERANDS_REGISTER = 20,
    BYTECODE_REGISTER = 22,
    MAX_LEAVING_INSTRUCTIONS = 4,
    MAX_BYTES_BEFORE_FRAME = 1024,
};

const struct interpreter_layout interpreter_layout = { SLOT_BYTECODE, INTERPRETED_HEADER_SIZE,
                                                       BYTECODE_REGISTER };

static uint64_t caller_sp_in_register(const struct step *step)
{
    return step_register(step, step->jvm->layout.version < 21 ? 13 : 19);
}

/* A frame begins at its caller's last operand, which may be above the caller's stack pointer. */
static struct way_out way_by_frame(const struct step *step, uint64_t fp, uint64_t caller_sp)
{
    struct way_out way = way_by_saved_fp(step, fp + WORD_SIZE);
    way.sp = MAX(way.sp, caller_sp);
    return way;
}

struct way_out interpreter_way_by_frame(const struct step *step, uint64_t fp)
{
    return way_by_frame(step, fp, step_word(step, fp - SLOT_CALLER_SP));
}

/* The instruction that points x29 to the new frame. */
uint64_t interpreter_find_frame_setup(const struct step *step, const struct codelet *entry)
{
    struct cursor code = blob_code_at(step->blob, entry->start_addr);
    uint64_t end_addr = MIN(entry->end_addr, entry->start_addr + MAX_BYTES_BEFORE_FRAME);
    for (uint64_t addr = entry->start_addr; addr < end_addr && code.left; addr += A64_SIZE) {
        struct a64_instruction move = a64_decode(cursor_u32(&code), addr);
        if (move.operation == A64_MOVE && move.target == REGISTER_FP &&
            move.source == REGISTER_SP && move.offset >= INTERPRETED_HEADER_SIZE)
            return addr;
    }
    return 0;
}

bool interpreter_step_without_frame(struct step *step)
{
    return step_take(step,
                     way_by_link(step, MAX(frame_sp(step->callee), caller_sp_in_register(step))));
}

bool interpreter_is_entering(const struct step *step, uint64_t setup_addr)
{
    return frame_ip(step->callee) <= setup_addr + A64_SIZE;
}

bool interpreter_step_while_entering(struct step *step, uint64_t setup_addr)
{
    step_describe_method(step, step_register(step, METHOD_REGISTER));
    if (frame_ip(step->callee) <= setup_addr)
        return interpreter_step_without_frame(step);
    return step_take(
        step, way_by_frame(step, step_register(step, REGISTER_FP), caller_sp_in_register(step)));
}

/* Once the frame's record is loaded, only the stack pointer remains to be set before the return. */
bool interpreter_find_way_while_leaving(struct step *step, struct way_out *way)
{
    const struct code code = step_code(step);
    uint64_t addr = frame_ip(step->callee), sp = frame_sp(step->callee);
    struct a64_instruction instruction;
    if (!a64_decode_at(&code, addr, &instruction))
        return false;
    if (a64_moves_frame_record(&instruction, A64_LOAD) && instruction.source == REGISTER_SP &&
        sp == step_register(step, REGISTER_FP)) {
        *way = way_by_frame(step, sp, step_register(step, OPERANDS_REGISTER));
        return true;
    }
    for (int i = 0; i < MAX_LEAVING_INSTRUCTIONS && a64_decode_at(&code, addr, &instruction);
         i++, addr += A64_SIZE) {
        if (instruction.operation == A64_RETURN) {
            *way = way_by_link(step, sp);
            return true;
        }
        if (a64_written(&instruction) != REGISTER_BIT(REGISTER_SP))
            break;
        sp = MAX(sp, step_register(step, OPERANDS_REGISTER) & -(uint64_t)CALL_ALIGNMENT);
    }
    return false;
}
