/* Unwinds the code that CPython generates: the trampolines of -X perf, and its JIT's. */
#pragma once

#include "runtime/python/abi.h"
#include "unwind/hooks.h"

enum python_generated_kind {
    PYTHON_GENERATED_TRAMPOLINE,
    PYTHON_GENERATED_JIT,
};

struct python_generated_frame {
    size_t index; /* in the walk's frames */
    enum python_generated_kind kind;
};

/* What python_generated_step knows of a sample, and what it finds. */
struct python_generated {
    const struct python_step *steps;
    size_t step_count;
    const vec_unwound_frame *frames; /* as far as the walk has come */
    VEC(struct python_generated_frame) found;
};

/* A step_generated of struct unwind_hooks, whose context is a python_generated. */
bool python_generated_step(void *context, struct walk *walk, const struct frame_state *callee,
                           struct frame_state *caller);
