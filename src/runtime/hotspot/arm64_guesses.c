/*
 * Unless told to preserve frame pointers, Java's compilers only save x29, and may leave it pointing
 * to a frame further up. A record on the way there that holds the same pointer gives that away.
 */
#include "arch/arm64/decode.h"
#include "runtime/hotspot/frames.h"

bool hotspot_trusts_frame_pointer(struct walk *walk, const struct frame_state *callee,
                                  uint64_t frame_pointer)
{
    struct frame_state found;
    uint64_t word;
    for (uint64_t slot = frame_sp(callee); slot < frame_pointer; slot += A64_FRAME_RECORD_SIZE)
        if (stack_read(&walk->stack, slot, &word) && word == frame_pointer &&
            walk_holds_return_address(walk, slot + WORD_SIZE, &found))
            return false;
    return true;
}
