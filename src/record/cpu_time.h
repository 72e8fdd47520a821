/*
 * Follows the CPU time that the scheduler charges to the target, which owes nothing to the samples.
 * Where it cannot be exact it errs low, so that it never raises a false alarm.
 */
#pragma once

#include "abi/records.h"
#include "base/map.h"
#include "process/processes.h"
#include "process/target.h"

struct cpu_time {
    /* Set by the caller. */
    const struct target *target;
    const struct cgroup *cgroup;
    const struct processes *processes;

    int64_t used_ns; /* grows with every reading */
    bool is_settled; /* the last reading found all of the target ended */

    /* A cgroup's own counter, where it has one. */
    char *counter_path;
    int64_t counter_ns;

    /* Else the sum over the target's processes, or over its threads if it names some. */
    struct map tasks; /* by PID or TID */
    int64_t read_at_ns;
};

/* Returns whether cpu_time_note_exit needs to hear of the target's threads that end. */
bool cpu_time_init(struct cpu_time *time);
void cpu_time_free(struct cpu_time *time);

/* For these two, `processes` must be up to date. */
/* Counts from now on: what was used since the last reading is left out. */
void cpu_time_restart(struct cpu_time *time);
void cpu_time_read(struct cpu_time *time);

void cpu_time_note_exit(struct cpu_time *time, const struct exit_record *record);
/* Call every few seconds: reads a counter that could vanish, and forgets tasks that have ended. */
void cpu_time_tidy(struct cpu_time *time);
