/* Code without a frame pointer may keep anything in that register. */
#include "unwind/frame_pointer.h"

#include "unwind/arch.h"

bool frame_pointer_is_plausible(const struct frame_state *frame, uint64_t reach,
                                uint64_t *frame_pointer)
{
    return registers_get(&frame->registers, REGISTER_FP, frame_pointer) &&
           *frame_pointer % WORD_SIZE == 0 && *frame_pointer - frame_sp(frame) < reach;
}

/*
 * A function that keeps no frame pointer leaves its caller's in the register, and following that
 * would skip the caller. Its own return address would then lie in between.
 */
static bool may_skip_caller(struct walk *walk, const struct frame_state *callee,
                            uint64_t frame_pointer)
{
    struct frame_state found;
    for (uint64_t slot = frame_sp(callee); slot < frame_pointer; slot += WORD_SIZE)
        if (walk_holds_return_address(walk, slot, &found))
            return true;
    return false;
}

bool frame_pointer_step_if_own(struct walk *walk, const struct frame_state *callee,
                               struct frame_state *caller)
{
    uint64_t frame_pointer;
    return frame_pointer_is_plausible(callee, MAX_SCANNED_BYTES, &frame_pointer) &&
           !may_skip_caller(walk, callee, frame_pointer) &&
           arch_step_by_frame_pointer(walk, callee, caller);
}
