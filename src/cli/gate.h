/* What diff and compare share: the GATE options, and the way from two profiles to a status. */
#pragma once

#include "analysis/run_checks.h"
#include "cli/output.h"

struct threshold {
    bool is_given;
    double share;
};

enum inconclusive_policy {
    INCONCLUSIVE_STAYS,
    INCONCLUSIVE_PASSES,
    INCONCLUSIVE_FAILS,
};

struct gate_settings {
    struct threshold fail_above, fail_memory_above;
    enum inconclusive_policy inconclusive;
    struct output_settings output;
    struct shaping shaping;
};

/* Both go into a struct gate_settings. */
extern const struct option gate_options[], gate_output_options[];

void gate_settings_free(struct gate_settings *settings);

/* Whether a verdict can set the exit status. */
bool gate_is_set(const struct gate_settings *settings);
/* Whether the shaping leaves out some of what was recorded. */
bool gate_narrows(const struct gate_settings *settings);
/* Whether it chooses samples by a label that compare does not record unless it is needed. */
bool gate_needs_details(const struct gate_settings *settings);

/* Checks the settings and every path, before any work is done. */
struct outputs *gate_open_outputs(const struct gate_settings *settings, struct error *err);

/* One metric of two profiles, shaped alike. */
struct exhibit {
    struct shaping shaping;
    struct profile *shaped[SIDE_COUNT];
    struct cost_input inputs[SIDE_COUNT];
};

/* Two profiles, compared. */
struct trial {
    /* These four are the caller's to set. */
    const char *titles[SIDE_COUNT];
    /* The runs from which to judge waiting, or NULL. They need not be those of the CPU time. */
    struct profile *const *timed_profiles;
    struct profile *const *counted_profiles; /* whose calls are only to be told, or NULL */
    bool runs_are_cut;                       /* by a delay, a pause or a limit */

    struct page_profiles profiles;
    struct exhibit main, waiting, memory, calls;
    struct diff *diff, *counts;
    struct run_checks checks; /* the caller may set its surveyed_waiting */
};

/* `trial` starts zeroed but for what the caller sets. It keeps `settings` and the profiles. */
int trial_judge(struct trial *trial, const struct gate_settings *settings,
                struct profile *const profiles[SIDE_COUNT], bool paired, double alpha,
                struct error *err);
void trial_free(struct trial *trial);

/* Writes the outputs, and returns the exit status or -1. */
int trial_report(const struct trial *trial, const struct gate_settings *settings,
                 struct outputs *outputs, struct error *err);
