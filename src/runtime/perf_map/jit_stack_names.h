/* Names the frames of generated code a stack at a time, since one address may have held different
 * code in different samples. */
#pragma once

#include "symbols/symbolizer.h"
#include "tally/tally.h"

struct jit_stack_names;

struct jit_stack_names *jit_stack_names_new(const struct tally *tally);
void jit_stack_names_free(struct jit_stack_names *naming);
DEFINE_FREEP(jit_stack_names)

/* Names all frames in that origin, whose sites `queries` are. Each query gets one of its answers.
 */
void jit_stack_names_add(struct jit_stack_names *naming, struct symbolizer *symbolizer,
                         const struct origin *origin, struct symbol_query *queries, size_t count,
                         struct profile *profile);
/* The profile's stack for the frame at that depth of a tally's stack; 0 if it is not generated
 * code. */
uint32_t jit_stack_names_frame(const struct jit_stack_names *naming, uint32_t stack, size_t depth);
