/* Turns what the rings hold into counted stacks. It needs neither root nor BPF. */
#pragma once

#include "client/otel.h"
#include "kernel/rings.h"
#include "kernel/sideband.h"
#include "kernel/stack_switch_maps.h"
#include "mode/modes.h"
#include "process/cgroup.h"
#include "process/processes.h"
#include "record/code_reader.h"
#include "record/cpu_time.h"
#include "runtime/runtimes.h"

struct pipeline {
    /* Set by the caller. */
    const char *(*name_kernel_addr)(void *context, uint64_t addr); /* as "%pS" does */
    void *context;
    uint32_t max_kernel_depth;
    struct cpu_time *cpu_time; /* hears of threads that end; may be NULL */
    uint32_t run;              /* the label for the samples to come, or 0 */
    bool has_runs_at_once;     /* so each process has a run label of its own */
    bool starts_with_shell;    /* every command does, and that shell's samples are to be labelled */

    struct processes processes;
    struct sideband sideband;
    struct cgroup_mounts cgroup_mounts;
    uint32_t label_hierarchy; /* as in struct control */
    struct tally tally;
    struct modes modes;
    struct runtimes runtimes;
    struct clients clients;
    struct otel otel;

    /* The kernel's count of execs in that shell. Its subshells have the same, and programs more. */
    uint64_t shell_exec_count;
    struct unwinder *unwinder;
    struct stack_switch_maps switches;
    struct code_reader code_reader;
    struct target_reader target_reader;
    struct map kernel_sites; /* by address */
    struct map cgroup_names; /* by both ids */
    VEC(struct stack_chunk) chunks;
    vec_unwound_frame frames;
    VEC(struct site) frame_sites;
    vec_u32 sites;
    bool has_jit_frames;
    int64_t jit_time_ns; /* by which those are named */
};

/* `pipeline` starts zeroed. It fills in the host's tally. Without programs, samples are replayed.
 */
void pipeline_init(struct pipeline *pipeline, const struct mode_list *modes, struct mode_host host);
void pipeline_free(struct pipeline *pipeline);

/* Merges the batch with the queued side-band, which must be complete up to `now_ns`. */
void pipeline_feed(struct pipeline *pipeline, const struct ring_batch *batch, int64_t now_ns);
/* Empties the tally, once it has been named. */
void pipeline_clear(struct pipeline *pipeline);
