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

struct contest_settings {
    struct session_options run;
    struct count repeat, max_runs, warmups;
    int64_t max_time_ns;
    bool as_root, together;
};

/* These go into a struct contest_settings. */
extern const struct option contest_options[];

struct series {
    struct profile *sums[SIDE_COUNT];
    size_t pairs;
};

struct contest {
    const struct contest_settings *settings;
    const char *commands[SIDE_COUNT];
    struct schedule schedule;
    struct recorder *recorder;
    struct waiting_options waiting; /* for runs that have wall time, which need a timeline */
    struct series alone, together;
    struct survey surveys[SIDE_COUNT]; /* for --together */
    char *notice;                      /* what they found wrong, or NULL */
    int64_t deadline_ns;
    bool is_interrupted;
};

/* Checks the settings and the two commands. `contest` starts zeroed, and keeps both. */
int contest_plan(struct contest *contest, const struct contest_settings *settings,
                 const struct arguments *arguments, struct error *err);
/* The rate to use where -F is not given. */
uint32_t contest_default_hz(const struct contest_settings *settings);
/* Likewise for --ring-size, or 0 for the recorder's own choice. */
uint64_t contest_default_ring_bytes(const struct contest_settings *settings);
/* Loads the recorder, and keeps `options`. */
int contest_start(struct contest *contest, const struct recorder_options *options,
                  struct error *err);
void contest_free(struct contest *contest);

int contest_warm_up(struct contest *contest, struct error *err);
/*
 * Adds runs up to the next look. Returns 1 if that is the last one. A sleep goes on during the
 * other's turn, so with --together, whoever judges waiting needs runs alone too.
 */
int contest_run_to_next_look(struct contest *contest, bool needs_runs_alone, struct error *err);

/* How much longer the new command waited in the surveys. Zeroed without --together. */
struct estimate contest_surveyed_waiting(const struct contest *contest);

/* The runs that the schedule counts, and whose functions are compared. */
static inline const struct series *contest_main_series(const struct contest *contest)
{
    return contest->settings->together ? &contest->together : &contest->alone;
}
