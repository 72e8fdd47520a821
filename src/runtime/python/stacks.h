/* Adds to a sample what the Python walker sent with it: frames, the thread's name, the greenlet. */
#pragma once

#include "runtime/python/arguments.h"
#include "runtime/python/code_objects.h"
#include "runtime/python/generated_code.h"
#include "runtime/python/interleave.h"
#include "runtime/runtime.h"

struct python_stacks {
    struct python_code_objects *codes;
    struct map thread_names; /* the last of each thread, as texts of the tally */

    struct python_arguments arguments;

    /* Of the current sample. */
    const struct raw_sample *sample;
    struct buffer suffix;
    struct python_part last_part;
    VEC(struct python_step) steps;
    struct python_generated generated;
    VEC(struct python_native) natives;
    python_interleaved_frames merged;
    vec_u32 native_sites;
};

/* `stacks` starts zeroed. */
void python_stacks_init(struct python_stacks *stacks);
void python_stacks_free(struct python_stacks *stacks);
/* Call whenever the tally is cleared. */
void python_stacks_clear(struct python_stacks *stacks);

void python_stacks_add_piece(struct python_stacks *stacks, struct ring_record record);

/* Call first for each sample, with its parts. */
void python_stacks_begin(struct python_stacks *stacks, const struct raw_sample *sample,
                         const vec_unwound_frame *frames);
/* Puts the Python frames among the sites, and returns how the stack ends with them. */
enum stack_end python_stacks_interleave(struct python_stacks *stacks,
                                        const struct user_stack *native,
                                        const struct runtime_host *host);
void python_stacks_label(struct python_stacks *stacks, const struct sample_record *record,
                         struct tally *tally, struct context *context);

/* Returns the id in `profile` of the frame that a site's number stands for. */
uint32_t python_stacks_add_frame(const struct python_stacks *stacks, uint64_t number,
                                 struct profile *profile);
