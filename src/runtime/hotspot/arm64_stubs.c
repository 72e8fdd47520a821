/* Stubs are written by hand. Some state the size of their frame, and the others are emulated. */
#include "runtime/hotspot/step.h"

enum {
    MAX_SAVED_REGISTERS_SIZE = 8192,
};

/* The frame is the stub's own if it is near, and its record leads to a caller in turn. */
static bool step_by_frame_pointer(struct step *step)
{
    uint64_t fp = step_register(step, REGISTER_FP);
    const struct way_out way = way_by_saved_fp(step, fp + WORD_SIZE);
    return fp - frame_sp(step->callee) <= MAX_SAVED_REGISTERS_SIZE &&
           step_follows_call_of_stub(step, way.ip) && step_take(step, way);
}

/*
 * Adapters move the arguments between compiled and interpreted code, and keep the link register.
 * One that makes room for them has first copied its caller's sp. Around a call they have a frame.
 */
static bool step_out_of_adapter(struct step *step)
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
static bool step_by_link(struct step *step)
{
    const struct way_out way = way_by_link(step, frame_sp(step->callee));
    return !blob_code_at(step->blob, way.ip).left && step_take_only(step, &way, 1);
}

bool step_out_of_stub(struct step *step)
{
    const struct blob *blob = step->blob;
    uint64_t sp = frame_sp(step->callee);
    step_describe_stub(step);
    if (strstr(blob->name, "adapters"))
        return step_out_of_adapter(step);
    if (strcmp(blob->name, "vtable chunks") == 0 || strcmp(blob->name, "InlineCacheBuffer") == 0)
        return step_take(step, way_by_link(step, sp));
    const struct way_out by_size = way_by_saved_fp(step, sp + blob->header.frame_bytes - WORD_SIZE);
    bool has_size = blob->header.frame_bytes;
    if (has_size && !step->callee->registers.interrupted && step_take(step, by_size))
        return true;
    return step_by_instructions(step) || step_by_frame_pointer(step) ||
           (has_size && step_take_only(step, &by_size, 1)) || step_by_link(step);
}
