/* Reads the metric `calls`, in which a path's last function was called by the one before it. */
#pragma once

#include "profile/display.h"

#define NO_CALLER UINT32_MAX

/* What a file says of its counts, where its format wants one for every edge. */
#define CALL_COUNTS_EXACT "exact for the functions of --count, and 1 for any other"
#define CALL_COUNTS_OF_SAMPLES "not calls but samples; record with --count RE for calls"

/* The values of FACT_CALL_STACKS. */
#define CALL_STACKS_SAMPLED "sampled above each caller"
#define CALL_STACKS_AND_LABELS_SAMPLED "sampled above each caller, with their labels"

/* A fact: the patterns or the kinds of code of which some calls are known to be uncounted. */
#define FACT_CALLS_LACKING "calls_lacking"

/* Ids of names. */
struct call_count {
    uint32_t callee, caller;
    int64_t calls;
    int64_t callee_calls; /* from all its callers */
};

typedef VEC(struct call_count) vec_call_count;

/* The index of the metric, or -1. Another tool's metric of that name may mean something else. */
int call_counts_metric(const struct profile *profile);
/* Appends every edge: the most called function's first, and of those the most frequent first. */
void call_counts_list(struct display *display, vec_call_count *counts);
/* Adds to FACT_CALLS_LACKING. A notice should say why. */
void call_counts_note_lack(struct profile *profile, const char *what);
