/*
 * rbp points to an interpreted frame, which holds its method and its caller's rsp. While the frame
 * is being built, those are in rbx and r13. Once it is, r13 points to the running bytecode.
 */
#include <sys/param.h>

#include "arch/x86_64/decode.h"
#include "runtime/hotspot/interpreter.h"

enum {
    SLOT_BYTECODE = 8 * WORD_SIZE,
    INTERPRETED_HEADER_SIZE = 9 * WORD_SIZE,
    MAX_LEAVING_INSTRUCTIONS = 12,
    MAX_BYTES_BEFORE_FRAME = 512,
};

const struct interpreter_layout interpreter_layout = { SLOT_BYTECODE, INTERPRETED_HEADER_SIZE,
                                                       REGISTER_R13 };

/* push rax, which is the return address; push rbp; mov rbp, rsp */
static const uint8_t frame_setup[] = { 0x50, 0x55, 0x48, 0x8b, 0xec };

struct way_out interpreter_way_by_frame(const struct step *step, uint64_t fp)
{
    struct way_out way = way_by_saved_fp(step, fp + WORD_SIZE);
    way.sp = step_word(step, fp - SLOT_CALLER_SP);
    return way;
}

uint64_t interpreter_find_frame_setup(const struct step *step, const struct codelet *entry)
{
    struct cursor code = blob_code_at(step->blob, entry->start_addr);
    size_t size = MIN(code.left, MIN(entry->end_addr - entry->start_addr, MAX_BYTES_BEFORE_FRAME));
    const uint8_t *found = size ? memmem(code.next, size, frame_setup, sizeof(frame_setup)) : NULL;
    return found ? entry->start_addr + (uint64_t)(found - code.next) : 0;
}

/* The return address is taken off the stack while the locals are pushed. */
static bool step_before_frame(struct step *step, uint64_t return_slot)
{
    struct way_out way = way_by_slot(step, return_slot);
    way.sp = step_register(step, REGISTER_R13);
    if (step_take(step, way))
        return true;
    way.ip = step_register(step, REGISTER_AX);
    return step_take(step, way);
}

bool interpreter_step_without_frame(struct step *step)
{
    return step_before_frame(step, frame_sp(step->callee));
}

bool interpreter_is_entering(const struct step *step, uint64_t setup_addr)
{
    uint64_t ip = frame_ip(step->callee);
    uint64_t built = step_register(step, REGISTER_BP) - frame_sp(step->callee);
    return ip < setup_addr + sizeof(frame_setup) ||
           (built < INTERPRETED_HEADER_SIZE && ip - setup_addr < MAX_BYTES_BEFORE_FRAME);
}

bool interpreter_step_while_entering(struct step *step, uint64_t setup_addr)
{
    uint64_t ip = frame_ip(step->callee), sp = frame_sp(step->callee);
    uint64_t fp = step_register(step, REGISTER_BP);
    step_describe_method(step, step_register(step, REGISTER_BX));
    if (ip < setup_addr + sizeof(frame_setup))
        return step_before_frame(step, sp + (ip > setup_addr + 1 ? WORD_SIZE : 0));
    struct way_out way = interpreter_way_by_frame(step, fp);
    if (sp == fp)
        way.sp = step_register(step, REGISTER_R13);
    return step_take(step, way);
}

/* The register of "jmp REGISTER", or X86_NO_REGISTER. The interpreter returns through these two. */
static uint8_t jump_register(struct cursor code)
{
    if (cursor_starts_with(code, "\x41\xff\xe5"))
        return REGISTER_R13;
    return cursor_starts_with(code, "\xff\xe7") ? REGISTER_DI : X86_NO_REGISTER;
}

/* After "leave", rbp is the caller's. Runs the few instructions from there to the jump back. */
bool interpreter_find_way_while_leaving(struct step *step, struct way_out *way)
{
    const struct code code = step_code(step);
    uint64_t values[X86_NO_REGISTER + 1] = { 0 }, addr = frame_ip(step->callee);
    memcpy(values, step->callee->registers.values, sizeof(step->callee->registers.values));
    struct x86_instruction instruction;
    for (int i = 0; i < MAX_LEAVING_INSTRUCTIONS && x86_decode_at(&code, addr, &instruction); i++) {
        if (instruction.operation == X86_JUMP_INDIRECT) {
            uint8_t number = jump_register(code_at(&code, addr));
            *way = (struct way_out){ values[number], values[REGISTER_SP], values[REGISTER_BP] };
            return number != X86_NO_REGISTER;
        }
        if (instruction.operation == X86_POP) {
            values[instruction.target] = step_word(step, values[REGISTER_SP]);
            values[REGISTER_SP] += WORD_SIZE;
        } else if (instruction.operation == X86_MOVE) {
            values[instruction.target] = values[instruction.source] + (uint64_t)instruction.offset;
        } else if (instruction.clobbered ||
                   (instruction.operation != X86_OTHER && instruction.operation != X86_BRANCH &&
                    instruction.operation != X86_STORE)) {
            return false;
        }
        addr += instruction.size;
    }
    return false;
}
