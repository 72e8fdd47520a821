/*
 * Holds the records of mappings against the code itself. A program may copy its code to anonymous
 * memory, at the same address to get huge pages or at another, and no record tells of an mremap or
 * an munmap. So memory counts as a file's code only while it has the file's bytes.
 */
#pragma once

#include "process/processes.h"

/* Finds the copies among the mappings that a living process has now. */
void moved_text_recover(struct processes *processes, struct process *process);

/* Checks a walk's frames. True if it has corrected the mappings, so that the walk must be made
 * anew. */
bool moved_text_correct(struct processes *processes, struct process *process,
                        const struct user_snapshot *snapshot, const vec_unwound_frame *frames,
                        int64_t time_ns);
