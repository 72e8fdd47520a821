/* What the files of the recorder share. Others include recorder.h. */
#pragma once

#include "kernel/cpus.h"
#include "kernel/probes.h"
#include "kernel/programs.h"
#include "record/pipeline.h"
#include "record/recorder.h"
#include "record/sample_audit.h"

struct recorder {
    const struct recorder_options *options;
    struct cgroup cgroup;
    struct programs programs;
    struct rings rings;
    struct cpus cpus;
    struct pipeline pipeline;
    struct sample_audit audit;
    struct symbolizer *symbolizer;
    struct preload *preload;
    struct probes *probes;
    struct counting counting;
    bool only_counts;
    int epoll_fd, timer_fd;
    int64_t period_ns; /* between ticks; 0 if there are none */

    bool is_recording, holds_priority;
    int64_t next_round_ns, cpus_checked_ns;

    /* Of the next profile. */
    int64_t start_ns, paused_ns;
    int64_t completed_ns; /* the end of the last profile or checkpoint */
    int64_t checkpoint_start_ns;
    struct profile *profile;
    struct sample_counts taken; /* by earlier profiles and checkpoints */
};

/* Collects the rings and the side-band, and feeds them to the pipeline. */
void recorder_run_round(struct recorder *recorder);
/* Makes the recorder's descriptor readable when its next work is due. */
void recorder_set_timer(const struct recorder *recorder);
