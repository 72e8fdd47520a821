/*
 * x29 points to an interpreted frame, which holds its method and its caller's sp. While the frame
 * is being built, those are in registers. The layout is that of cpu/aarch64/frame_aarch64.hpp.
 */
#include <sys/param.h>

#include "arch/arm64/decode.h"
#include "runtime/hotspot/codelets.h"
#include "runtime/hotspot/step.h"

/* An interpreted frame's slots, as distances below its frame pointer. */
enum {
    SLOT_CALLER_SP = 1 * WORD_SIZE,
    SLOT_CALL_SP = 2 * WORD_SIZE, /* zero unless it is calling a method */
    SLOT_METHOD = 3 * WORD_SIZE,
    SLOT_BYTECODE = 9 * WORD_SIZE,
    INTERPRETED_HEADER_SIZE = 10 * WORD_SIZE,
};

enum {
    METHOD_REGISTER = 12,
    OPERANDS_REGISTER = 20,
    BYTECODE_REGISTER = 22,
    MAX_LEAVING_INSTRUCTIONS = 4,
    MAX_BYTES_BEFORE_FRAME = 1024,
};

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

/* The instruction that points x29 to the new frame; 0 in an entry that needs none, as for
 * Math.sqrt. */
static uint64_t find_frame_setup(const struct step *step, const struct codelet *entry)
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

static bool step_before_frame(struct step *step)
{
    return step_take(step,
                     way_by_link(step, MAX(frame_sp(step->callee), caller_sp_in_register(step))));
}

static bool step_while_entering(struct step *step, uint64_t setup_addr)
{
    step_describe_method(step, step_register(step, METHOD_REGISTER));
    if (frame_ip(step->callee) <= setup_addr)
        return step_before_frame(step);
    return step_take(
        step, way_by_frame(step, step_register(step, REGISTER_FP), caller_sp_in_register(step)));
}

/* Once the frame's record is loaded, only the stack pointer remains to be set before the return. */
static bool find_way_while_leaving(struct step *step, struct way_out *way)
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

/* Compiled code leaves x29 alone, so it may point to a frame further up. That one is in a call. */
static bool owns_frame(const struct step *step, const struct codelet *codelet, uint64_t fp)
{
    uint64_t call_sp;
    if (fp < frame_sp(step->callee) + INTERPRETED_HEADER_SIZE)
        return false;
    return step->inner->is_method || codelet->role == CODELET_INVOKE ||
           codelet->role == CODELET_RETURN || codelet->role == CODELET_DEOPT ||
           (stack_read(&step->walk->stack, fp - SLOT_CALL_SP, &call_sp) && !call_sp);
}

bool step_out_of_interpreter(struct step *step)
{
    struct java_frame *frame = step->frame;
    uint64_t ip = frame_ip(step->callee), fp = step_register(step, REGISTER_FP);
    bool is_interrupted = step->callee->registers.interrupted;
    const struct codelet *codelet = codelets_find(step->jvm, ip);
    if (!codelet) {
        step_set_unknown(step, step->jvm->fault);
        return false;
    }
    frame->is_method = true;
    frame->kind = JAVA_FRAME_LEAVING;
    struct way_out way;
    if (is_interrupted && find_way_while_leaving(step, &way) && step_take(step, way))
        return true;
    if (codelet->role == CODELET_ENTRY) {
        uint64_t setup_addr = find_frame_setup(step, codelet);
        if (!setup_addr)
            return step_before_frame(step);
        if (is_interrupted && ip <= setup_addr + A64_SIZE)
            return step_while_entering(step, setup_addr);
    }
    if (!owns_frame(step, codelet, fp))
        return false;
    frame->rebuilds_next = step->inner->rebuilds_next && codelet->role == CODELET_DEOPT;
    if (frame->rebuilds_next)
        step_set_unknown(step, STACK_JAVA);
    else
        step_describe_interpreted(step, step_word(step, fp - SLOT_METHOD),
                                  step_word(step, fp - SLOT_BYTECODE),
                                  step_register(step, BYTECODE_REGISTER));
    return step_take(step, way_by_frame(step, fp, step_word(step, fp - SLOT_CALLER_SP)));
}
