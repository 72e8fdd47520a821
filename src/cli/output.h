/* The OUTPUT and SHAPING options, and the writing of a profile to all that they ask for. */
#pragma once

#include "cli/options.h"
#include "profile/profile.h"
#include "profile/shape.h"
#include "view/catalog.h"

struct output_settings {
    vec_text paths;
    const char *format;
};

extern const struct option output_options[];  /* into struct output_settings */
extern const struct option shaping_options[]; /* into struct shaping */

void output_settings_free(struct output_settings *settings);

/* What happens with neither -o nor -f. */
enum output_default {
    OUTPUT_DEFAULT_TABLE, /* the hottest functions on standard output */
    OUTPUT_DEFAULT_FILE,  /* profile.pb.gz, with an earlier one kept as profile.old.pb.gz */
};

struct outputs;

/* Checks the formats, the shaping and every path, before any work is done. Keeps `shaping`. */
struct outputs *outputs_open(const struct output_settings *settings, const struct shaping *shaping,
                             enum output_default fallback, struct error *err);
void outputs_free(struct outputs *outputs);
DEFINE_FREEP(outputs)

bool outputs_use_stdout(const struct outputs *outputs);
/* True if a format or a shaping option needs each sample's time. */
bool outputs_need_timeline(const struct outputs *outputs);
/* Shapes the profile and writes it. An output that fails does not keep the others from being
 * written. */
int outputs_write(struct outputs *outputs, const struct profile *profile, struct error *err);
/* Says so on standard error if the shaping drops every sample. */
void outputs_warn_if_emptied(const struct outputs *outputs, const struct profile *profile);
/* For the end of a recording: prints the hottest few functions and the files written on standard
 * error. */
void outputs_print_summary(const struct outputs *outputs, const struct profile *profile);

/* The same for something other than one profile, which has formats of its own. */
struct outputs *outputs_open_among(const struct output_settings *settings,
                                   const struct shaping *shaping, const struct format_list *formats,
                                   struct error *err);
typedef int output_renderer(const struct format *format, const void *subject,
                            const struct shaping *shaping, struct buffer *out, struct error *err);
int outputs_write_with(struct outputs *outputs, output_renderer *render, const void *subject,
                       struct error *err);

/* 0 if the stream is no terminal. */
size_t terminal_columns(int fd);
