/* Judges whether a frame's frame pointer can be believed. */
#pragma once

#include "unwind/walk.h"

enum {
    MAX_SCANNED_BYTES = 16384, /* of a stack that is searched for return addresses */
    MAX_GENERATED_FRAME_SIZE = 1 << 20,
};

/* Whether it is known, and lies within `reach` bytes above the stack pointer. */
bool frame_pointer_is_plausible(const struct frame_state *frame, uint64_t reach,
                                uint64_t *frame_pointer);

/* Follows it, unless it may be that of a frame further up. */
bool frame_pointer_step_if_own(struct walk *walk, const struct frame_state *callee,
                               struct frame_state *caller);
