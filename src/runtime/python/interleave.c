/* Pairs Python frames with eval loops, by their anchors or by counting. */
#include "runtime/python/interleave.h"

/* How far the merge has come through both stacks. */
struct merge {
    const struct python_interleave_input *input;
    python_interleaved_frames *merged;
    size_t native, step;
    size_t idle_loops; /* eval loops that have been passed with no Python frame to run */
};

static void take_native(struct merge *merge)
{
    vec_push(merge->merged, (struct python_interleaved_frame){ (uint32_t)merge->native++, false });
}

static void take_steps(struct merge *merge, size_t end)
{
    for (; merge->step < end; merge->step++) {
        if (merge->input->steps[merge->step].kind == PYTHON_STEP_FRAME)
            vec_push(merge->merged,
                     (struct python_interleaved_frame){ (uint32_t)merge->step, true });
    }
}

static size_t next_anchor(const struct python_interleave_input *input, size_t step)
{
    while (step < input->step_count && input->steps[step].kind != PYTHON_STEP_ANCHOR)
        step++;
    return step;
}

static size_t next_with_role(const struct python_interleave_input *input, size_t native,
                             enum python_native_role role)
{
    while (native < input->native_count && input->natives[native].role != role)
        native++;
    return native;
}

/* The frame of the interpreter whose locals hold `addr`, or the count of frames. */
static size_t find_owner(const struct python_interleave_input *input, size_t native, uint64_t addr)
{
    for (; native + 1 < input->native_count; native++) {
        const struct python_native *frame = &input->natives[native];
        if (frame->role != PYTHON_NATIVE_OTHER && frame->role != PYTHON_NATIVE_GREENLET &&
            addr >= frame[0].stack_addr && addr < frame[1].stack_addr)
            return native;
    }
    return input->native_count;
}

static void take_natives(struct merge *merge, size_t end)
{
    while (merge->native < end) {
        merge->idle_loops += merge->input->natives[merge->native].role == PYTHON_NATIVE_EVAL_LOOP;
        take_native(merge);
    }
}

/* From 3.11 an eval loop runs any number of Python frames, and an anchor says which loop. */
static void merge_by_anchors(struct merge *merge)
{
    const struct python_interleave_input *input = merge->input;
    for (size_t anchor; (anchor = next_anchor(input, merge->step)) < input->step_count;) {
        size_t owner = find_owner(input, merge->native, input->steps[anchor].value);
        if (owner == input->native_count)
            return;
        /* Code from CPython's JIT has no frame of its own, and is unwound as one with its loop. */
        bool is_jit = input->natives[owner].role == PYTHON_NATIVE_JIT;
        take_natives(merge, owner + is_jit);
        take_steps(merge, anchor + 1);
        if (!is_jit)
            take_native(merge);
    }
}

static size_t count_eval_loops(const struct python_interleave_input *input)
{
    size_t count = 0;
    for (size_t i = 0; i < input->native_count; i++)
        count += input->natives[i].role == PYTHON_NATIVE_EVAL_LOOP;
    return count;
}

static size_t count_steps(const struct python_interleave_input *input, enum python_step_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < input->step_count; i++)
        count += input->steps[i].kind == kind;
    return count;
}

/* Before that, each Python frame has an eval loop of its own, unless it only passes on a throw. */
static void merge_by_count(struct merge *merge)
{
    const struct python_interleave_input *input = merge->input;
    size_t loops = count_eval_loops(input), running = count_steps(input, PYTHON_STEP_FRAME);
    /* A frame that calls a trace function has that mark too, so heed it only if loops are short. */
    bool heeds_marks = loops < running;
    if (heeds_marks)
        running -= count_steps(input, PYTHON_STEP_NO_LOOP);
    /* The innermost loop may be about to start its frame, or be done with it. */
    bool skips_one = input->native_end == STACK_WHOLE && input->steps_are_whole && running &&
                     loops == running + 1 &&
                     next_with_role(input, 0, PYTHON_NATIVE_GREENLET) == input->native_count;
    if (skips_one)
        take_natives(merge, next_with_role(input, 0, PYTHON_NATIVE_EVAL_LOOP) + 1);
    while (merge->step < input->step_count) {
        size_t loop = next_with_role(input, merge->native, PYTHON_NATIVE_EVAL_LOOP);
        if (loop == input->native_count)
            return;
        size_t next = merge->step + 1;
        bool is_marked = next < input->step_count && input->steps[next].kind == PYTHON_STEP_NO_LOOP;
        take_natives(merge, loop);
        take_steps(merge, next + is_marked);
        if (!is_marked || !heeds_marks)
            take_native(merge);
    }
}

/*
 * A greenlet's C stack begins in the frame that started it. Above that lie the remains of whichever
 * greenlet did so, which unwind like real callers. Returns the count of frames if there is none.
 */
static size_t find_greenlet_root(const struct merge *merge)
{
    const struct python_interleave_input *input = merge->input;
    size_t end = next_with_role(input, merge->native, PYTHON_NATIVE_EVAL_LOOP);
    size_t root = next_with_role(input, merge->native, PYTHON_NATIVE_GREENLET);
    if (root >= end)
        return input->native_count;
    if (input->step_count)
        return root;
    /* With no Python frame to go by, the first may be a switch in progress, so take the last. */
    if (end == input->native_count && input->native_end == STACK_WHOLE)
        return input->native_count;
    while (input->natives[--end].role != PYTHON_NATIVE_GREENLET)
        continue;
    return end;
}

enum stack_end python_interleave(const struct python_interleave_input *input,
                                 python_interleaved_frames *merged)
{
    merged->len = 0;
    struct merge merge = { input, merged };
    if (input->has_anchors)
        merge_by_anchors(&merge);
    else
        merge_by_count(&merge);

    /* One idle loop at the leaf is between frames. Any other ran frames that are missing. */
    bool is_whole = input->steps_are_whole && merge.idle_loops <= 1;
    if (merge.step < input->step_count) {
        /* Frames without a place go before the next loop, or below a native stack that is cut. */
        size_t loop = next_with_role(input, merge.native, PYTHON_NATIVE_EVAL_LOOP);
        bool is_cut = input->native_end != STACK_WHOLE;
        if (is_cut || loop < input->native_count)
            take_natives(&merge, loop);
        take_steps(&merge, input->step_count);
        take_natives(&merge, input->native_count);
        return is_cut ? input->native_end : STACK_PYTHON;
    }

    size_t root = find_greenlet_root(&merge);
    if (is_whole && root < input->native_count) {
        take_natives(&merge, root + 1);
        return STACK_WHOLE;
    }
    merge.idle_loops = 0;
    take_natives(&merge, input->native_count);
    if (input->native_end != STACK_WHOLE)
        return input->native_end;
    return is_whole && !merge.idle_loops ? STACK_WHOLE : STACK_PYTHON;
}
