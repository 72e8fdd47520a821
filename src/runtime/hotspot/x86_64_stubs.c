/* Where the stubs of this architecture keep their return addresses. */
#include "runtime/hotspot/stubs.h"

/*
 * While the arguments are moved, the return address is in rax, and the caller's rsp in r13. Around
 * a call into the JVM, r13 has their own.
 */
bool stub_step_out_of_adapter(struct step *step)
{
    uint64_t sp = frame_sp(step->callee), fp = step_register(step, REGISTER_BP);
    uint64_t top = step_word(step, sp), ax = step_register(step, REGISTER_AX);
    uint64_t r13 = step_register(step, REGISTER_R13);
    const struct way_out on_stack[] = { { top, sp + WORD_SIZE, fp }, { top, r13, fp } };
    const struct way_out in_register[] = { { ax, r13, fp }, { ax, sp, fp } };
    const struct way_out around_call = way_by_slot(step, r13);
    if (!step->callee->registers.interrupted)
        return step_take_only(step, &around_call, 1);
    return step_take_only(step, on_stack, ARRAY_LEN(on_stack)) ||
           step_take_only(step, in_register, ARRAY_LEN(in_register)) ||
           step_take_only(step, &around_call, 1);
}

/*
 * The frame is the stub's own if its return address follows a call of this very blob. The barrier
 * at a method's entry has pushed one word before its frame.
 */
bool stub_step_by_frame_pointer(struct step *step)
{
    uint64_t fp = step_register(step, REGISTER_BP);
    if (fp - frame_sp(step->callee) > MAX_SAVED_REGISTERS_SIZE)
        return false;
    for (uint64_t slot = fp + WORD_SIZE; slot <= fp + 2 * WORD_SIZE; slot += WORD_SIZE) {
        struct way_out way = { step_word(step, slot), slot + WORD_SIZE, step_word(step, fp) };
        if (step_follows_call_of_stub(step, way.ip))
            return step_take(step, way);
    }
    return false;
}

/* An exception comes with its frame on top of the stack, and that frame's address in rdx. */
bool stub_step_by_register(struct step *step)
{
    const struct way_out way = { step_register(step, REGISTER_DX), frame_sp(step->callee),
                                 step_register(step, REGISTER_BP) };
    return strcasestr(step->blob->name, "exception") && step_take_only(step, &way, 1);
}
