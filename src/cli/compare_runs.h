/* Runs the two commands of `compare` in pairs, and sums up each side's profiles. */
#pragma once

#include "analysis/estimate.h"
#include "analysis/schedule.h"
#include "analysis/waiting.h"
#include "cli/options.h"
#include "record/survey.h"

struct count {
    bool is_given;
    size_t value;
};

struct compare_runs_settings {
    struct session_options run;
    struct count repeat, max_runs, warmups;
    int64_t max_time_ns;
    bool as_root, together;
};

/* These go into a struct compare_runs_settings. */
extern const struct option compare_runs_options[];

struct series {
    struct profile *sums[SIDE_COUNT];
    size_t pairs;
};

struct compare_runs {
    const struct compare_runs_settings *settings;
    const char *commands[SIDE_COUNT];
    struct schedule schedule;
    struct recorder *recorder;
    struct waiting_options waiting; /* for runs that have wall time, which need a timeline */
    struct series alone, together;
    struct profile *counted[SIDE_COUNT]; /* for --count, where another metric is judged */
    struct survey surveys[SIDE_COUNT];   /* for --together */
    char *notice;                        /* what they found wrong, or NULL */
    int64_t deadline_ns;
    bool is_interrupted;
};

/* Checks the settings and the two commands. `runs` starts zeroed, and keeps both. */
int compare_runs_plan(struct compare_runs *runs, const struct compare_runs_settings *settings,
                      const struct arguments *arguments, struct error *err);
/* The rate to use where -F is not given. */
uint32_t compare_runs_default_hz(const struct compare_runs_settings *settings);
/* Likewise for --ring-size, or 0 for the recorder's own choice. */
uint64_t compare_runs_default_ring_bytes(const struct compare_runs_settings *settings);
/* Loads the recorder, and keeps `options`. */
int compare_runs_start(struct compare_runs *runs, const struct recorder_options *options,
                       struct error *err);
void compare_runs_free(struct compare_runs *runs);

int compare_runs_warm_up(struct compare_runs *runs, struct error *err);
/*
 * Adds runs up to the next look. Returns 1 if that is the last one. A sleep goes on during the
 * other's turn, so with --together, whoever judges waiting needs runs alone too.
 */
int compare_runs_to_next_look(struct compare_runs *runs, bool needs_runs_alone, struct error *err);

/* How much longer the new command waited in the surveys. Zeroed without --together. */
struct estimate compare_runs_surveyed_waiting(const struct compare_runs *runs);

/* The runs that the schedule counts, and whose functions are compared. */
static inline const struct series *compare_runs_main_series(const struct compare_runs *runs)
{
    return runs->settings->together ? &runs->together : &runs->alone;
}
