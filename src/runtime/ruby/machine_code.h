/* What each architecture reads from the interpreter's code, and knows of YJIT's. */
#pragma once

#include "runtime/walked.h"

/* The calls_method of struct walked_language. */
bool ruby_calls_method(struct binary *binary, uint64_t return_vaddr);

/* A step_generated of struct unwind_hooks, for YJIT's code. The state is a struct walked. */
bool yjit_step(void *state, struct walk *walk, const struct frame_state *callee,
               struct frame_state *caller);
