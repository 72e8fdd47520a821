/* Adds to a sample what the Python walker sent with it: frames, the thread's name, the greenlet. */
#pragma once

#include "kernel/rings.h"
#include "process/processes.h"
#include "runtime/python/code_objects.h"
#include "runtime/python/generated_code.h"
#include "runtime/python/interleave.h"
#include "tally/tally.h"

struct python_stacks {
    struct python_code_objects *codes;
    struct map thread_names; /* the last of each thread, as ids in the tally's texts */

    /* Of the current sample. */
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
void python_stacks_begin(struct python_stacks *stacks, const struct ring_record *parts,
                         size_t part_count);

/* The rule for CPython's generated code, for the walk that fills in `frames`. */
struct runtime_step python_stacks_step(struct python_stacks *stacks,
                                       const vec_unwound_frame *frames);

/* A sample's native user stack, whose sites are the last in `sites`. */
struct native_stack {
    struct process *process;
    const vec_unwound_frame *frames;
    enum stack_end end;
    vec_u32 *sites;
};

/* Puts the Python frames among the sites, and returns how the stack ends with them. */
enum stack_end python_stacks_merge(struct python_stacks *stacks, const struct native_stack *native,
                                   struct processes *processes, struct tally *tally);

void python_stacks_label(struct python_stacks *stacks, const struct sample_record *record,
                         struct tally *tally, struct context *context);

/* Says which of the sampled interpreters could not be read. */
void python_stacks_add_notices(const struct tally *tally, struct profile *profile);
