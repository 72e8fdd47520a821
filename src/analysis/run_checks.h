/* Judges what a comparison of functions does not: waiting, the length of a run, and its memory. */
#pragma once

#include "analysis/diff.h"

/* Why waiting that clearly grew is no regression. */
enum excuse {
    EXCUSE_NONE,
    EXCUSE_TRADED,     /* CPU time fell by about as much */
    EXCUSE_OVERLAPPED, /* the run is no longer for it */
};

/* The test of one total. */
struct run_check {
    bool is_made;
    struct basis basis;
    struct cost_table table;
    struct estimate total;
    enum verdict verdict;
};

/* A zeroed one has checked nothing. It must outlive the findings that it adds to a diff. */
struct run_checks {
    struct run_check waiting, wall, memory;
    /* From one run of each alone, which is too few to judge. Set by the caller, or zeroed. */
    struct estimate surveyed_waiting;
    enum excuse excuse;
    double unseen_waiting;  /* a share of the whole, if that is why the verdict is inconclusive */
    bool gates_only_memory; /* the exit status follows `memory`, and not the diff's verdict */
};

struct time_check_options {
    /*
     * Interleaved runs, which need not be those of the diff. They show the metric `waiting`. If
     * they lack it, the time that each run spent off the CPU stands in.
     */
    const struct cost_input *inputs;
    bool covers_whole_runs; /* no filter, delay or limit cuts the profiles */
};

/* The base's time per run, less what it waited for a CPU as far as that is known. */
double run_checks_base_time(const struct time_check_options *options);

/* These add their findings to `diff`, and revise its verdict. They keep the inputs. */
void run_checks_judge_time(struct run_checks *checks, struct diff *diff,
                           const struct time_check_options *options);
/* For profiles with `heap_peak`: whether they have `peak` too, and most growth is off the heap. */
bool run_checks_prefer_resident(struct profile *const profiles[SIDE_COUNT]);
/* Both inputs have runs, or show the metric `peak` or `heap_peak`. Only those can name a cause. */
void run_checks_judge_memory(struct run_checks *checks, struct diff *diff,
                             const struct cost_input *inputs, double threshold);
void run_checks_free(struct run_checks *checks);
