/* The input is a native stack and a Python one, whose links a target can forge. They are merged. */
#include "base/cursor.h"
#include "base/scope.h"
#include "runtime/python/interleave.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over(data, size);
    uint8_t flags = cursor_u8(&in);
    AUTO(vec_release) VEC(struct python_native) natives = { 0 };
    AUTO(vec_release) VEC(struct python_step) steps = { 0 };
    while (in.left) {
        uint8_t kind = cursor_u8(&in), addr = cursor_u8(&in);
        if (kind <= PYTHON_NATIVE_GREENLET)
            vec_push(&natives, { addr, kind });
        else
            vec_push(&steps, { addr, .kind = kind & 1 ? PYTHON_STEP_FRAME : PYTHON_STEP_ANCHOR });
    }
    const struct python_interleave_input input = {
        .natives = natives.items,
        .native_count = natives.len,
        .native_end = flags & 1 ? STACK_WHOLE : STACK_TOO_DEEP,
        .steps = steps.items,
        .step_count = steps.len,
        .steps_are_whole = flags & 2,
        .has_anchors = flags & 4,
    };
    AUTO(vec_release) python_interleaved_frames merged = { 0 };
    python_interleave(&input, &merged);

    /* No frame may be invented, repeated or put out of order. */
    size_t next[2] = { 0 };
    vec_for_each(frame, &merged) {
        if (frame->index < next[frame->is_python] ||
            frame->index >= (frame->is_python ? steps.len : natives.len))
            abort();
        next[frame->is_python] = frame->index + 1;
    }
    return 0;
}
