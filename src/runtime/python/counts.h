/* Follows the processes whose Python calls are counted by the library of preload/calls. */
#pragma once

#include "runtime/python/arguments.h"
#include "runtime/python/code_objects.h"

struct python_counts;

/* NULL for a recording that counts no functions. Every function here accepts that. */
struct python_counts *python_counts_new(const struct runtime_host *host,
                                        struct python_code_objects *codes,
                                        struct python_arguments *arguments);
void python_counts_free(struct python_counts *counts);

/* These serve the members of struct runtime with the same names. */
int python_counts_open(struct python_counts *counts, int *fd, struct error *err);
void python_counts_on_mapped(struct python_counts *counts, struct process *process,
                             const struct mapping *mapping);
void python_counts_on_forked(struct python_counts *counts, struct process *child);
void python_counts_on_moment(struct python_counts *counts, enum runtime_moment moment);
void python_counts_add_notices(struct python_counts *counts, struct profile *profile);

/* The program has ended, or is no target any more. */
void python_counts_on_ended(struct python_counts *counts, const struct process *process,
                            bool may_live_on);
/* A sample of it had Python frames. */
void python_counts_on_frames(struct python_counts *counts, uint32_t pid);
