/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Bounds what deep stacks cost. Of the ticks that would copy too many bytes for their rate, one in
 * k is taken, and it gets the weight k. Only a file that defines THIN_DEEP_STACKS does this.
 *
 * k is a power of two. Of every k such ticks on a CPU exactly one is chosen, at random. So all have
 * the same chance, and the sum of the weights is off by less than k.
 */
#pragma once

#include "stack_span.h"

#ifdef THIN_DEEP_STACKS

/* A run of ticks, of which one is taken. */
struct thinning_run {
    __u32 position, chosen;
};

enum {
    SAME_DEPTH_SLACK = 8 * 1024,
};

/* Where a tick found a thread. */
struct thinning_place {
    __u64 tid, sp; /* an sp of 0 is unknown */
};

struct thinning {
    struct thinning_place now, last_deep;
    __u64 last_deep_size;
    /* By the weight before and after, so that no sample meets one run twice. */
    struct thinning_run runs[MAX_WEIGHT_LOG2 + 1][MAX_WEIGHT_LOG2 + 1];
};

DEFINE_PER_CPU(thinning_state, struct thinning);

/* Of the least power of two that is at least `value`, up to MAX_WEIGHT_LOG2. */
static __always_inline __u32 ceiling_log2(__u64 value)
{
    /* Without branches, each of which the verifier would follow. */
    __u32 log2 = 0;
#pragma unroll
    for (int bit = 0; bit < MAX_WEIGHT_LOG2; bit++)
        log2 += ((1ULL << bit) - value) >> 63;
    return log2;
}

/*
 * Raises the sample's weight to what the planned bytes call for, or leaves the sample out. The plan
 * grows when one stack leads to another, or has no known top, and the weight then grows in steps.
 */
DEFINE_STEP(thin_sample)
{
    const struct control *control = only_value(&control_map);
    struct sample_record *sample = only_value(&sample_scratch);
    struct stack_copy *copy = only_value(&stack_scratch);
    struct thinning *state = only_value(&thinning_state);
    if (!control || !sample || !copy || !state)
        return 1;
    __u64 size = copy->planned_size < MAX_STACK_SIZE ? copy->planned_size : MAX_STACK_SIZE;
    __u64 size_per_tick = control->period_ns * STACK_BYTES_PER_SECOND / 1000000000 + 1;
    __u64 from_log2 = sample->tick.weight_log2, to_log2 = ceiling_log2(size / size_per_tick + 1);
    barrier_var(from_log2);
    barrier_var(to_log2);
    struct thinning_run *run = &state->runs[from_log2 & MAX_WEIGHT_LOG2][to_log2 & MAX_WEIGHT_LOG2];
    if (to_log2 <= from_log2)
        return 1;

    __u32 last = (1U << (to_log2 - from_log2)) - 1;
    if (!run->position)
        run->chosen = bpf_get_prandom_u32() & last;
    copy->is_left_out = run->position != run->chosen;
    run->position = (run->position + 1) & last;
    /* On a timeline the sample begins where its run does. */
    sample->tick.shift_ns -= (__s64)(run->chosen * control->period_ns << from_log2);
    sample->tick.weight_log2 = to_log2;
    return 1;
}

/*
 * Call first for each tick. Returns false if it is left out already: a thread whose stack pointer
 * has hardly moved is as deep as it was, which spares finding that out.
 */
static __always_inline bool thinning_begin(struct capture *capture, struct sample_record *sample,
                                           struct thinning_place place)
{
    struct stack_copy *copy = only_value(&stack_scratch);
    struct thinning *state = only_value(&thinning_state);
    if (!copy || !state)
        return false;
    copy->is_left_out = false;
    sample->tick.weight_log2 = 0;
    state->now = place;
    if (!place.sp || place.tid != state->last_deep.tid ||
        place.sp - state->last_deep.sp + SAME_DEPTH_SLACK > 2 * SAME_DEPTH_SLACK)
        return true;
    copy->planned_size = state->last_deep_size;
    repeat(capture, thin_sample, 1);
    /* The tick that is taken measures the stack anew. */
    if (!copy->is_left_out)
        state->last_deep.sp = 0;
    return !copy->is_left_out;
}

static __always_inline bool thinning_left_out(void)
{
    const struct stack_copy *copy = only_value(&stack_scratch);
    return copy && copy->is_left_out;
}

/* Call before each piece of the copy. */
static __always_inline bool thinning_leaves_out(struct capture *capture, struct stack_copy *copy)
{
    if (copy->planned_size <= MAX_UNTHINNED_SIZE)
        return false;
    struct thinning *state = only_value(&thinning_state);
    if (state) {
        state->last_deep = state->now;
        state->last_deep_size = copy->planned_size;
    }
    repeat(capture, thin_sample, 1);
    return copy->is_left_out;
}

#else

static __always_inline bool thinning_left_out(void)
{
    return false;
}

static __always_inline bool thinning_leaves_out(struct capture *capture, struct stack_copy *copy)
{
    return false;
}

#endif
