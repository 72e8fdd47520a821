/* Where the stubs of this architecture keep their return addresses. */
#include "runtime/hotspot/stubs.h"

/* The frame is the stub's own if it is near, and its record leads to a caller in turn. */
bool stub_step_by_frame_pointer(struct step *step)
{
    uint64_t fp = step_register(step, REGISTER_FP);
    const struct way_out way = way_by_saved_fp(step, fp + WORD_SIZE);
    return fp - frame_sp(step->callee) <= MAX_SAVED_REGISTERS_SIZE &&
           step_follows_call_of_stub(step, way.ip) && step_take(step, way);
}

/*
 * Adapters keep the link register. One that makes room for them has first copied its caller's sp.
 * Around a call they have a frame.
 */
bool stub_step_out_of_adapter(struct step *step)
{
    uint64_t copied_sp = step_register(step, step->jvm->layout.version < 21 ? 13 : 19);
    const struct way_out ways[] = { way_by_link(step, frame_sp(step->callee)),
                                    way_by_link(step, copied_sp) };
    const struct way_out around_call =
        way_by_saved_fp(step, step_register(step, REGISTER_FP) + WORD_SIZE);
    if (!step->callee->registers.interrupted)
        return step_take_only(step, &around_call, 1);
    return step_take_only(step, ways, ARRAY_LEN(ways)) || step_by_instructions(step);
}

/* A stale link register leads back into the stub. */
bool stub_step_by_register(struct step *step)
{
    const struct way_out way = way_by_link(step, frame_sp(step->callee));
    return !blob_code_at(step->blob, way.ip).left && step_take_only(step, &way, 1);
}
