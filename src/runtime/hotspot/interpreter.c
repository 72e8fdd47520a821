/* The step out of an interpreted method, whose frame may be complete, half built or taken down. */
#include "runtime/hotspot/interpreter.h"

/* Compiled code leaves the frame pointer alone, so it may be that of a frame which is in a call. */
static bool owns_frame(const struct step *step, const struct codelet *codelet, uint64_t fp)
{
    uint64_t call_sp;
    if (fp < frame_sp(step->callee) + interpreter_layout.header_size)
        return false;
    return step->inner->is_method || codelet->role == CODELET_INVOKE ||
           codelet->role == CODELET_RETURN || codelet->role == CODELET_DEOPT ||
           (stack_read(&step->walk->stack, fp - SLOT_CALL_SP, &call_sp) && !call_sp);
}

bool step_out_of_interpreter(struct step *step)
{
    struct java_frame *frame = step->frame;
    uint64_t fp = step_register(step, REGISTER_FP);
    bool is_interrupted = step->callee->registers.interrupted;
    const struct codelet *codelet = codelets_find(step->jvm, frame_ip(step->callee));
    if (!codelet) {
        step_set_unknown(step, step->jvm->fault);
        return false;
    }
    frame->is_method = true;
    frame->kind = JAVA_FRAME_LEAVING;
    struct way_out way;
    if (is_interrupted && interpreter_find_way_while_leaving(step, &way) && step_take(step, way))
        return true;
    if (codelet->role == CODELET_ENTRY) {
        uint64_t setup_addr = interpreter_find_frame_setup(step, codelet);
        if (!setup_addr)
            return interpreter_step_without_frame(step) || step_by_search(step);
        if (is_interrupted && interpreter_is_entering(step, setup_addr))
            return interpreter_step_while_entering(step, setup_addr);
    }
    if (!owns_frame(step, codelet, fp))
        return step_by_search(step);
    frame->rebuilds_next = step->inner->rebuilds_next && codelet->role == CODELET_DEOPT;
    if (frame->rebuilds_next)
        step_set_unknown(step, STACK_JAVA);
    else
        step_describe_interpreted(step, step_word(step, fp - SLOT_METHOD),
                                  step_word(step, fp - interpreter_layout.bytecode_slot),
                                  step_register(step, interpreter_layout.bytecode_register));
    return step_take(step, interpreter_way_by_frame(step, fp));
}
