/* The frames are those of HotSpot's cpu/x86/frame_x86.hpp. */
#include "runtime/hotspot/frames.h"
#include "unwind/frame_pointer.h"

enum {
    JAVA_FRAME_HEADER_SIZE = 9 * WORD_SIZE,
    JAVA_INTERPRETER_SIZE = 128 << 10,
};

/* Java's interpreter, and the stub that enters Java from C, always point rbp to their frames. */
static bool is_java_anchor_frame(struct walk *walk, uint64_t frame_pointer, uint64_t callee_cfa)
{
    struct frame_state caller;
    if (walk_holds_return_address(walk, frame_pointer + WORD_SIZE, &caller) &&
        !caller.range->is_jit)
        return true;
    /* An interpreted frame begins with its caller's stack pointer, and its own at its last call. */
    uint64_t sender_sp, last_sp;
    return stack_read(&walk->stack, frame_pointer - WORD_SIZE, &sender_sp) &&
           stack_read(&walk->stack, frame_pointer - 2 * WORD_SIZE, &last_sp) &&
           sender_sp - frame_pointer < MAX_SCANNED_BYTES && last_sp >= callee_cfa &&
           last_sp <= frame_pointer - JAVA_FRAME_HEADER_SIZE;
}

/*
 * Unless told to preserve frame pointers, Java's compilers only save rbp below the return address,
 * and may leave it pointing to a frame further up. Such a pair on the way there gives that away,
 * unless it returns into the very code that we are in: then an earlier call left it behind.
 */
static bool skips_java_frame(struct walk *walk, const struct frame_state *callee,
                             uint64_t frame_pointer)
{
    struct frame_state found;
    uint64_t word;
    for (uint64_t end = frame_pointer; end >= frame_sp(callee) + 2 * WORD_SIZE; end -= WORD_SIZE) {
        if (stack_read(&walk->stack, end - 2 * WORD_SIZE, &word) && word == frame_pointer &&
            walk_holds_return_address(walk, end - WORD_SIZE, &found))
            return frame_ip(&found) - frame_ip(callee) + JAVA_INTERPRETER_SIZE >
                       2 * JAVA_INTERPRETER_SIZE &&
                   is_java_anchor_frame(walk, frame_pointer, end);
    }
    return false;
}

bool hotspot_trusts_frame_pointer(struct walk *walk, const struct frame_state *callee,
                                  uint64_t frame_pointer)
{
    return !skips_java_frame(walk, callee, frame_pointer);
}
