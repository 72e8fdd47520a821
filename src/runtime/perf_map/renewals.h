/* Finds out where a program has mapped its memory for code anew. No record tells of an munmap. */
#pragma once

#include "process/space.h"
#include "runtime/perf_map/jit_program.h"

/* For a mapping that is not in `space` yet. `program` may be NULL. */
void renewals_note_mapping(struct jit_program *program, const struct space *space,
                           const struct mapping_report *report, int64_t time_ns);
/* Holds a forked child's leaf against its parent's memory, if it was reported since the fork. */
void renewals_note_sample(struct jit_program *program, const struct space *space,
                          const struct user_snapshot *snapshot, int64_t round_ns);
