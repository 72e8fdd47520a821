/* Puts a sample's Python frames among its native ones, in the order of their calls. */
#pragma once

#include <stdbool.h>

#include "base/vec.h"
#include "profile/sample_counts.h"
#include "runtime/python/abi.h"

/* What a native frame is to the merge. */
enum python_native_role {
    PYTHON_NATIVE_OTHER,
    PYTHON_NATIVE_INTERPRETER,
    PYTHON_NATIVE_EVAL_LOOP,
    PYTHON_NATIVE_JIT,
    PYTHON_NATIVE_GREENLET,
};

struct python_native {
    uint64_t stack_addr;
    enum python_native_role role;
};

struct python_interleave_input {
    const struct python_native *natives; /* leaf first, as the steps are */
    size_t native_count;
    enum stack_end native_end;
    const struct python_step *steps;
    size_t step_count;
    bool steps_are_whole;
    bool has_anchors; /* as from 3.11 on */
};

struct python_interleaved_frame {
    uint32_t index; /* in `steps` or in `natives` */
    bool is_python;
};

typedef VEC(struct python_interleaved_frame) python_interleaved_frames;

/* Replaces `merged` with the stack, leaf first, and says whether it is whole. */
enum stack_end python_interleave(const struct python_interleave_input *input,
                                 python_interleaved_frames *merged);
