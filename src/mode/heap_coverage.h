/* Knows by which means each target's allocator is seen, and says where it is not. */
#pragma once

#include "process/processes.h"
#include "profile/profile.h"

struct heap_gap;

/* All but the first member start zeroed. */
struct heap_coverage {
    bool may_probe_allocators;
    struct map programs;         /* by PID */
    VEC(struct heap_gap *) gaps; /* of programs that have been judged since the last profile */
};

void heap_coverage_free(struct heap_coverage *coverage);

void heap_coverage_note_mapping(struct heap_coverage *coverage, const struct process *process,
                                const struct mapping *mapping);
void heap_coverage_note_fork(struct heap_coverage *coverage, uint32_t child, uint32_t parent);
/* What the library in a process says of itself, as bits of enum heap_blindness. */
void heap_coverage_note_blindness(struct heap_coverage *coverage, uint32_t pid, uint64_t bits);
/* By an exec, or for good. */
void heap_coverage_note_end(struct heap_coverage *coverage, uint32_t pid);

/* Whether the process's allocators are to be probed. */
bool heap_coverage_wants_probes(const struct heap_coverage *coverage, uint32_t pid);
/* How much the private memory of the processes that still run has grown since they were met. */
int64_t heap_coverage_resident_growth(const struct heap_coverage *coverage);

/* Returns whether some heap was out of sight. */
bool heap_coverage_add_notices(struct heap_coverage *coverage, struct profile *profile);
void heap_coverage_forget_gaps(struct heap_coverage *coverage);
