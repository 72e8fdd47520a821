/* Joins what the walker has sent to the frames that the unwinder has found. */
#pragma once

#include "runtime/runtime.h"
#include "runtime/v8/sites.h"

/* The parts of one sample. The end stays WALKED_GOES_ON for one without a walk. */
struct v8_sample {
    struct v8_part part;
    VEC(struct v8_entry) entries;
};

void v8_sample_read(struct v8_sample *sample, const struct raw_sample *raw);

struct join {
    const struct v8_sample *sample;
    struct isolate *isolate;
    struct sites *sites;
    struct tally *tally;
    vec_u32 *native_sites; /* scratch space */
    const struct unwound_frame *leaf;
};

/* Whether the walker has found a function's frame at that address. */
bool v8_sample_has_frame(const struct v8_sample *sample, uint64_t frame_addr);

/* Puts the sites of JavaScript among the stack's. Returns false if a function's frame lacks one. */
bool join_stack(const struct join *join, struct user_stack *stack);
/* Whether the stack has V8's stubs, and so would have JavaScript frames. */
bool stack_runs_stubs(const struct user_stack *stack);
