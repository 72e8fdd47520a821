/* Follows the targets' address spaces over time. Events and samples must come in the order of their
 * times. */
#pragma once

#include "abi/records.h"
#include "process/sweep.h"

/* A mapping of a process that is not known to be a target, whose file is therefore left closed. */
struct deferred_mapping {
    struct mapping_report report; /* owns its path */
    int64_t time_ns;
};

/* A process between two execs. */
struct process {
    uint32_t pid;
    uint32_t tid; /* the thread last heard of */
    char name[TASK_NAME_SIZE];
    uint32_t run; /* the label that it has from its command, or 0 */
    bool is_target;
    bool leader_has_exited; /* so its end is looked for in each round */
    bool may_have_ended;    /* unheard, so its end is looked for once */
    int64_t dead_since_ns;
    int64_t born_ns; /* 0 if before the recording */

    /* What tells it from a later owner of its PID, and from itself after an exec. */
    bool is_identified;
    uint64_t start_ns, exec_count;
    uint64_t first_stack_top; /* 0 if unknown */

    struct space space;
    bool is_incomplete; /* /proc has mappings that we have not heard of */
    int64_t seeded_ns;
    struct sweep sweep;
    bool may_have_copies; /* of a file's code; see process/moved_text.h */
    int64_t next_look_ns; /* at /proc for those */
    VEC(struct deferred_mapping) deferred;
    struct root *root;

    uint32_t own_pid;              /* as it sees it; 0 until BPF has told */
    struct origin *jit_origins[2]; /* of private and of shared memory */
    bool lists_its_code;           /* in a file, from which generated code gets its names */
    int64_t thread_exit_ns;        /* of the last thread that was heard to exit */
    void *attached[RUNTIME_COUNT]; /* see process/observer.h */
};

struct processes {
    struct map by_pid;
    struct origins origins;
    bool children_are_targets;
    bool strangers_can_become_targets; /* by entering a cgroup */
    int64_t gap_until_ns;              /* side-band records were lost before this time */
    int64_t evicted_ns;
    vec_observer observers;
};

void processes_free(struct processes *processes);
/* Observers are called in the order in which they were added, until processes_free returns. */
void processes_observe(struct processes *processes, const struct process_observer *observer,
                       void *context);

/* Makes a running process a target, with its mappings from /proc. */
struct process *processes_seed(struct processes *processes, uint32_t pid);
/* Makes a process a target from its next exec. */
void processes_expect(struct processes *processes, uint32_t pid);
/* Gives a known process a run label, which its descendants inherit. */
void processes_set_run(struct processes *processes, uint32_t pid, uint32_t run);
uint32_t processes_run_of(const struct processes *processes, uint32_t pid);
void processes_set_own_pid(struct processes *processes, uint32_t pid, uint32_t own_pid);

void processes_forget(struct processes *processes, uint32_t pid);

void processes_fork(struct processes *processes, uint32_t parent_pid, uint32_t pid,
                    int64_t time_ns);
void processes_exec(struct processes *processes, uint32_t pid, const char *name, int64_t time_ns);
void processes_map(struct processes *processes, uint32_t pid, uint32_t tid,
                   const struct mapping_report *report, int64_t time_ns);
void processes_exit(struct processes *processes, uint32_t pid, uint32_t tid, int64_t time_ns);
/* Any of the events above may be missing from now until that time. */
void processes_gap(struct processes *processes, int64_t until_ns);

/* The process that BPF has reported as a target. It holds until the next call of any of these
 * functions. */
struct process *processes_resolve(struct processes *processes, const struct process_id *id,
                                  const char *name, int64_t time_ns);
/* Holds on to a process's root while it can still be had. */
void process_refresh_root(struct process *process);

/* A round is one pass over the rings. Its end forgets the processes that are gone. */
void processes_begin_round(struct processes *processes, int64_t now_ns);
void processes_end_round(struct processes *processes);
/* Appends the targets that are alive as far as is known. */
void processes_list_targets(const struct processes *processes, vec_u32 *pids);
