/* Says what became of every sample: taken = kept + lost, and kept = whole + truncated. */
#pragma once

#include <stdint.h>

#include "base/units.h"

enum stack_end {
#define STACK_END(constant, name) constant,
#include "profile/stack_ends.def"
#undef STACK_END
    STACK_END_COUNT,
};

enum name_lack {
#define NAME_LACK(constant, name, words) constant,
#include "profile/name_lacks.def"
#undef NAME_LACK
    NAME_LACK_COUNT,
};

/* Why CPU time has no samples. These names never change either. */
enum miss_cause {
    MISS_UNKNOWN,
    MISS_SKIPPED,   /* the kernel did not run the BPF program */
    MISS_LATE,      /* a paused virtual CPU, or interrupts that were off */
    MISS_STOLEN,    /* by a hypervisor that says so */
    MISS_THROTTLED, /* the kernel stopped the timer for firing too often */
    MISS_HIDDEN,    /* part of the target is outside our PID namespace */
    MISS_OVERRUN,   /* taking a sample outlasted the period */
    MISS_CAUSE_COUNT,
};

/* All zero in a profile from another tool. */
struct sample_counts {
    uint64_t lost;
    uint64_t lost_busy; /* of those, for want of scratch space and not of room in a ring */
    uint64_t kept_by_end[STACK_END_COUNT];
    uint64_t lost_mapping_records;
    /* Kept samples, by their innermost runtime's frame without a name. It is not stored. */
    uint64_t unnamed_by_lack[NAME_LACK_COUNT];

    /* The target's CPU time by the scheduler, and by the ticks taken; both 0 if it was not checked.
     */
    uint64_t kernel_cpu_ns, sampled_cpu_ns;
    /* Ticks that were never taken, where the two differ by more than chance. */
    uint64_t missed_by_cause[MISS_CAUSE_COUNT];
    uint64_t throttles;

    /* A deep stack is taken at one tick in k, and every count above has it k times. */
    uint64_t thinned;          /* the sum of k - 1: kept ticks without a stack of their own */
    uint64_t thinned_variance; /* the sum of k (k - 1): what that adds to a count's variance */
    uint64_t max_weight;       /* the largest k; 0 if nothing was thinned */
};

/* Such as "no_unwind_info". */
const char *stack_end_name(enum stack_end end);
const char *name_lack_name(enum name_lack lack);
const char *miss_cause_name(enum miss_cause cause);

uint64_t sample_counts_kept(const struct sample_counts *counts);
uint64_t sample_counts_truncated(const struct sample_counts *counts);
uint64_t sample_counts_taken(const struct sample_counts *counts);
uint64_t sample_counts_missed(const struct sample_counts *counts);
/* Such as ", about 170 missed", to follow a count of lost samples; "" if none is known of. */
struct amount sample_counts_spell_missed(const struct sample_counts *counts);
/* Counts one sample that stands for `weight` ticks. */
void sample_counts_keep(struct sample_counts *counts, enum stack_end end, uint64_t weight);
void sample_counts_add(struct sample_counts *sum, const struct sample_counts *more);
