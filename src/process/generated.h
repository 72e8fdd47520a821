/* Gives each process that generates code a jit_program, and follows it through forks and execs. */
#pragma once

#include "process/processes.h"

/* A new reference to the origin of the process's private, or shared, generated code. */
struct origin *generated_origin(struct processes *processes, struct process *process,
                                bool is_shared);

/* A runtime maps its jitdump file only to make it known. `time_ns` is 0 for what /proc shows. */
bool generated_is_dump(const struct mapping_report *report);
void generated_add_dump(struct processes *processes, struct process *process,
                        const struct mapping_report *report, int64_t time_ns);

/* As BPF tells it, which needs no living process. */
void generated_set_own_pid(struct process *process, uint32_t own_pid);

/* Call before the child's mappings are added. */
void generated_fork(struct processes *processes, struct process *child, struct process *parent);
/* The program has ended by then, by an exec or else for good. */
void generated_end(struct processes *processes, struct process *process, int64_t time_ns,
                   bool by_exec);
/* Lets go of it, whether or not it has ended. */
void generated_forget(struct processes *processes, struct process *process);

/* The time by which to name the generated code in a sample of this round. */
int64_t generated_time_of_sample(struct processes *processes, struct process *process,
                                 int64_t time_ns);
