/* Finds a caller where no rule does: in JIT code, and in functions that never return. */
#pragma once

#include "unwind/walk.h"

/* Sets walk->guessed if the step rests on the look of the stack alone. */
bool guesses_step(struct walk *walk, const struct frame_state *callee, struct frame_state *caller);
