/* Code without a frame pointer may keep anything in that register. */
#include "unwind/frame_pointer.h"

#include "unwind/arch.h"

bool frame_pointer_is_plausible(const struct frame_state *frame, uint64_t reach,
                                uint64_t *frame_pointer)
{
    return registers_get(&frame->registers, REGISTER_FP, frame_pointer) &&
           *frame_pointer % WORD_SIZE == 0 && *frame_pointer - frame_sp(frame) < reach;
}

/* A link register that differs from the saved one is stale, or else a leaf's return address. */
static bool may_return_by_register(struct walk *walk, const struct frame_state *callee,
                                   uint64_t frame_pointer)
{
    uint64_t link, saved;
    return ARCH_HAS_LINK_REGISTER &&
           registers_get(&callee->registers, REGISTER_RETURN_ADDRESS, &link) &&
           stack_read(&walk->stack, frame_pointer + WORD_SIZE, &saved) &&
           strip_return_address(link) != strip_return_address(saved) &&
           walk_find_range(walk, strip_return_address(link));
}

/*
 * A function that keeps no frame pointer leaves its caller's in the register, and following that
 * would skip the caller. Its own return address would then lie in between.
 */
static bool may_skip_caller(struct walk *walk, const struct frame_state *callee,
                            uint64_t frame_pointer)
{
    struct frame_state found;
    if (may_return_by_register(walk, callee, frame_pointer))
        return true;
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
