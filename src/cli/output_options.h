/* The OUTPUT and SHAPING options, which several subcommands share. */
#pragma once

#include "cli/options.h"

struct output_settings {
    vec_text paths;
    const char *format;
    bool source;
    vec_text source_dirs;
    int64_t written_unix_ns; /* no option: stands in for a start that the profile lacks */
};

extern const struct option output_options[];  /* into struct output_settings */
extern const struct option shaping_options[]; /* into struct shaping */

/* Whether the command line has --frames, since "all" is also what a zeroed shaping holds. */
bool shaping_options_chose_frames(void);

void output_settings_free(struct output_settings *settings);
