/* Stubs are written by hand. Some state the size of their frame, and the others are emulated. */
#include "runtime/hotspot/step.h"

enum {
    MAX_SAVED_REGISTERS_SIZE = 8192,
};

/*
 * Adapters move the arguments between compiled and interpreted code. Meanwhile the return address
 * is in rax, and the caller's rsp in r13. Around a call into the JVM, r13 has their own.
 */
static bool step_out_of_adapter(struct step *step)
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
static bool step_by_frame_pointer(struct step *step)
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
static bool step_by_exception(struct step *step)
{
    const struct way_out way = { step_register(step, REGISTER_DX), frame_sp(step->callee),
                                 step_register(step, REGISTER_BP) };
    return strcasestr(step->blob->name, "exception") && step_take_only(step, &way, 1);
}

bool step_out_of_stub(struct step *step)
{
    const struct blob *blob = step->blob;
    uint64_t sp = frame_sp(step->callee);
    step_describe_stub(step);
    if (strstr(blob->name, "adapters"))
        return step_out_of_adapter(step);
    if (strcmp(blob->name, "vtable chunks") == 0 || strcmp(blob->name, "InlineCacheBuffer") == 0)
        return step_take(step, way_by_slot(step, sp));
    const struct way_out by_size = way_by_saved_fp(step, sp + blob->header.frame_bytes - WORD_SIZE);
    bool has_size = blob->header.frame_bytes;
    if (has_size && !step->callee->registers.interrupted && step_take(step, by_size))
        return true;
    return step_by_instructions(step) || step_by_frame_pointer(step) ||
           (has_size && step_take_only(step, &by_size, 1)) || step_by_search(step) ||
           step_by_exception(step);
}
