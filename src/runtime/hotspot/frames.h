/* Knows the shape of HotSpot's frames. */
#pragma once

#include "unwind/walk.h"

/* False if following the frame pointer would pass over a compiled method. */
bool hotspot_trusts_frame_pointer(struct walk *walk, const struct frame_state *callee,
                                  uint64_t frame_pointer);
