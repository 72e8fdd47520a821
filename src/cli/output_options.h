/* The OUTPUT and SHAPING options, which several subcommands share. */
#pragma once

#include "cli/options.h"

struct output_settings {
    vec_text paths;
    const char *format;
};

extern const struct option output_options[];  /* into struct output_settings */
extern const struct option shaping_options[]; /* into struct shaping */

void output_settings_free(struct output_settings *settings);
