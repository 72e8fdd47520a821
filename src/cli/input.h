/* What the subcommands that read stored profiles share. */
#pragma once

#include "cli/options.h"
#include "profile/profile.h"

struct input_settings {
    int64_t period_ns; /* for profiles that have none */
};

extern const struct option input_options[]; /* into struct input_settings */

/* The operands and the words after "--". */
int input_list_paths(const struct arguments *arguments, vec_text *paths, struct error *err);
struct profile *input_read(const char *path, const struct input_settings *settings,
                           struct error *err);
