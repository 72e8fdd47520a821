/*
 * Shares out each thread's elapsed time. The scheduler's totals say how long a thread ran, waited
 * for a CPU and slept; samples only say where. So a thread's samples add up to its life, counted
 * once.
 */
#pragma once

#include "mode/lock_waits.h"
#include "process/processes.h"
#include "tally/tally.h"

/* A zeroed one is empty. */
struct wall_time {
    struct map threads; /* by TID */
    struct map running; /* by thread, once settled: its time on a CPU since the last finish */
    int64_t resumed_ns;
    const struct processes *processes; /* tells when a command was let go; may be NULL */
    uint32_t value;                    /* the index of wall time among the values of the tally */
    struct lock_waits *locks;          /* books the time of waits at futexes; may be NULL */
};

void wall_time_free(struct wall_time *wall);

void wall_time_set_state(struct context *context, enum thread_state state);

/* Takes in a look at a thread. `seen` has its context, and its stack unless the flags say
 * otherwise. */
void wall_time_observe(struct wall_time *wall, struct tally *tally,
                       const struct sample_record *record, struct tally_entry seen);
/* Call after a pass over all threads: forgets them, so that the time until `resumed_ns` is not
 * counted. */
void wall_time_pause(struct wall_time *wall, struct tally *tally);
/* Call after such a pass too, before the tally is named and cleared: gives ticks their wall time.
 */
void wall_time_finish(struct wall_time *wall, struct tally *tally, int64_t period_ns,
                      int64_t pass_start_ns);
