/*
 * The members of struct runtime for an interpreter whose walker speaks abi/walked.h. Such a runtime
 * writes a struct walked_language, a `start` that hands it to walked_start, and WALKED_MEMBERS.
 */
#pragma once

#include "runtime/runtime.h"
#include "runtime/walked_frames.h"
#include "runtime/walked_merge.h"
#include "runtime/walked_methods.h"
#include "runtime/walked_plumbing.h"

struct walked {
    const struct walked_language *language;
    const struct runtime_host *host;
    struct walked_frames frames;
    struct walked_methods methods;
    bool is_seen; /* a target has mapped the interpreter */

    /* Of the current sample. The end stays WALKED_GOES_ON for one without a walk. */
    struct walked_part last_part;
    struct walked_stack stack;
    const vec_unwound_frame *unwound;
    vec_u32 jit_frames; /* indexes in that */
    vec_u32 entry_sites, native_sites;
    vec_merged_frame merged;

    struct walked_plumbing plumbing; /* during an export */
};

void *walked_start(const struct runtime_host *host, const struct walked_language *language);
void walked_stop(void *state);
void walked_forget_tally(void *state);
void walked_on_command(void *state, struct binary *binary);
void walked_on_mapped(void *state, struct process *process, const struct mapping *mapping);
void walked_on_piece(void *state, struct ring_record record);
void walked_begin_sample(void *state, const struct raw_sample *sample,
                         const vec_unwound_frame *frames);
void walked_interleave(void *state, struct user_stack *stack);
void walked_add_notices(void *state, struct profile *profile);
void walked_begin_export(void *state, struct symbolizer *symbolizer, struct profile *profile);
uint32_t walked_name_site(void *state, uint64_t number);
bool walked_name_origin(void *state, const struct origin *origin, struct symbol_query *queries,
                        size_t count);
void walked_edit_stack(void *state, uint32_t *frames, size_t count);
void walked_end_export(void *state);

/* For a step_generated: the frame that is being left is of code that the runtime has compiled. */
void walked_claim_jit_frame(struct walked *walked);

#define WALKED_MEMBERS                                                                         \
    .stop = walked_stop, .forget_tally = walked_forget_tally, .on_command = walked_on_command, \
    .observer.on_mapped = walked_on_mapped, .on_piece = walked_on_piece,                       \
    .begin_sample = walked_begin_sample, .interleave = walked_interleave,                      \
    .add_notices = walked_add_notices, .begin_export = walked_begin_export,                    \
    .name_site = walked_name_site, .name_origin = walked_name_origin,                          \
    .edit_stack = walked_edit_stack, .end_export = walked_end_export
