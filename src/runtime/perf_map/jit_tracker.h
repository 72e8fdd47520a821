/* Gives each process that generates code a jit_program, and follows it through forks and execs. */
#pragma once

#include "process/processes.h"
#include "runtime/perf_map/jit_program.h"

struct jit_tracker {
    struct origins *origins;
    struct perf_map_files files;
    const struct user_snapshot *snapshot; /* of the sample at hand */
};

/* These are the members of a struct process_observer, whose context is a tracker. */
bool jit_tracker_claim_mapping(void *context, struct process *process,
                               const struct mapping_report *report, int64_t time_ns);
void jit_tracker_on_jit_origin(void *context, struct process *process, struct origin *origin);
void jit_tracker_on_own_pid(void *context, struct process *process);
void jit_tracker_on_forked(void *context, struct process *child, struct process *parent);
void jit_tracker_on_ended(void *context, struct process *process, int64_t time_ns, bool by_exec);
void jit_tracker_detach_process(void *context, struct process *process);
void jit_tracker_detach_origin(void *context, struct origin *origin);

/* See `date_code` in struct runtime. */
int64_t jit_tracker_date_code(void *context, struct process *process, int64_t time_ns);

/* NULL for an origin that is not generated code. */
static inline struct jit_program *jit_program_of_origin(const struct origin *origin)
{
    return origin->attached[RUNTIME_PERF_MAP];
}
