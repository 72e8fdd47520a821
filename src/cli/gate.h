/* What diff and compare share: the GATE options, and the way from two profiles to a status. */
#pragma once

#include "analysis/diff.h"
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
    struct threshold fail_above;
    enum inconclusive_policy inconclusive;
    struct output_settings output;
    struct shaping shaping;
};

/* Both go into a struct gate_settings. */
extern const struct option gate_options[], gate_output_options[];

void gate_settings_free(struct gate_settings *settings);

/* Checks the settings and every path, before any work is done. */
struct outputs *gate_open_outputs(const struct gate_settings *settings, struct error *err);

/* Two profiles, shaped and compared. */
struct trial {
    const char *titles[SIDE_COUNT]; /* the caller's to set */
    struct shaping shaping;
    struct profile *shaped[SIDE_COUNT];
    struct cost_input inputs[SIDE_COUNT];
    struct diff *diff;
};

/* `trial` starts zeroed but for its titles. It keeps `settings` and the profiles. */
int trial_judge(struct trial *trial, const struct gate_settings *settings,
                struct profile *const profiles[SIDE_COUNT], bool paired, double alpha,
                struct error *err);
void trial_free(struct trial *trial);

/* Writes the outputs, and returns the exit status or -1. */
int trial_report(const struct trial *trial, const struct gate_settings *settings,
                 struct outputs *outputs, struct error *err);
