/* What the subcommands that read stored profiles share. */
#pragma once

#include "cli/options.h"
#include "profile/shape.h"

struct input_settings {
    int64_t period_ns;     /* for profiles that have none */
    const char *from, *to; /* for folders of windows */
};

extern const struct option input_options[]; /* into struct input_settings */

/* The operands and the words after "--". */
int input_list_paths(const struct arguments *arguments, vec_text *paths, struct error *err);
/*
 * Where all paths are folders of windows, takes --from and --to away from the shaping. Those are
 * then cut as they are read, so that only the windows in the range are opened.
 */
void input_take_range(struct input_settings *settings, const vec_text *paths,
                      struct shaping *shaping);
struct profile *input_read(const char *path, const struct input_settings *settings,
                           struct error *err);
/* When the oldest of the files was written, or 0 if none tells. */
int64_t input_written_unix_ns(const vec_text *paths);
