/* Words why generated code has no name, and what to do about it. */
#pragma once

#include "runtime/perf_map/jit_listings.h"
#include "symbols/missing_names.h"

struct missing_cause jit_notice_of_ambiguous(void);
/* `remedy` says how to get a perf map from the program's runtime. */
struct missing_cause jit_notice_of_unlisted(const struct jit_program *program,
                                            const struct jit_listings *listings,
                                            const char *remedy);
