/* Decides whether a stretch of recording has fewer ticks than chance explains, and why. */
#pragma once

#include "profile/sample_counts.h"

/* All of one stretch, and of the target alone unless said otherwise. */
struct cpu_evidence {
    int64_t period_ns;
    int64_t kernel_ns;  /* the CPU time that the scheduler charged */
    int64_t sampled_ns; /* the ticks taken, times the period */
    int64_t doubt_ns;   /* how much of `kernel_ns` may lie outside the stretch */

    int64_t skipped_ns;   /* the timer fired, but the kernel did not run our program */
    int64_t late_ns;      /* the timer could not fire */
    int64_t overrun_ns;   /* firings that passed while a sample was taken */
    int64_t stolen_ns;    /* by the hypervisor, from any CPU */
    int64_t throttled_ns; /* at most */
    bool may_be_hidden;   /* part of the target can lie outside our PID namespace */
};

struct shortfall {
    uint64_t samples; /* 0 if there is none to speak of */
    enum miss_cause cause;
};

struct shortfall shortfall_judge(const struct cpu_evidence *evidence);
