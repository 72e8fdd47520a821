/* Names the frames of generated code a stack at a time, since one address may have held different
 * code in different samples. */
#pragma once

#include "symbols/symbolizer.h"
#include "tally/tally.h"

struct jit_naming;

struct jit_naming *jit_naming_new(const struct tally *tally);
void jit_naming_free(struct jit_naming *naming);
DEFINE_FREEP(jit_naming)

/* Names all frames in that origin, whose sites `queries` are. Each query gets one of its answers.
 */
void jit_naming_add(struct jit_naming *naming, struct symbolizer *symbolizer,
                    const struct origin *origin, struct symbol_query *queries, size_t count,
                    struct profile *profile);
/* The profile's stack for the frame at that depth of a tally's stack; 0 if it is not generated
 * code. */
uint32_t jit_naming_frame(const struct jit_naming *naming, uint32_t stack, size_t depth);
