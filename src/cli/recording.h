/* The TARGET and RECORDING options, shared by the subcommands that record. */
#pragma once

#include "cli/options.h"
#include "record/recorder.h"

/* All of these go into a struct recorder_options. */
extern const struct option
    target_options[]; /* -a, -p, -t, --cgroup, --unit, --container, --no-children */
extern const struct option
    sampling_options[]; /* -F, --label, --ring-size, --unsafe-kernel, debug files */
extern const struct option count_options[];    /* --count */
extern const struct option mode_options[];     /* --mode */
extern const struct option timeline_options[]; /* --timeline */
extern const struct option inline_options[];   /* --debug-info, where that is off by default */

/* Refuses stray words. A command after "--" becomes the target where there is no other. */
int recording_take_command(struct recorder_options *options, const struct arguments *arguments,
                           struct error *err);
/* Refuses options that contradict each other, and fills in the rate where -F was not given. */
int recording_finish_options(struct recorder_options *options, uint32_t default_hz,
                             struct error *err);
/* Adds the mode that --count needs, if it was given. Call it once the other modes are chosen. */
void recording_add_counts(struct recorder_options *options);
void recording_free_options(struct recorder_options *options);
