/* Writes a profile to every file that the OUTPUT options ask for. */
#pragma once

#include "annotate/page_source.h"
#include "cli/output_options.h"
#include "profile/profile.h"
#include "profile/shape.h"
#include "view/output_formats.h"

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
/* The path of the first output that is a regular file, or NULL. */
const char *outputs_first_file(const struct outputs *outputs);
/* True if a format or a shaping option needs each sample's time. */
bool outputs_need_timeline(const struct outputs *outputs);
/* Shapes the profile and writes it. An output that fails does not keep the others from being
 * written. */
int outputs_write(struct outputs *outputs, const struct profile *profile, struct error *err);
/* Names each file that was written, with its size, on standard error. */
void outputs_print_written(const struct outputs *outputs);

/* The same for something other than one profile, which has formats of its own. */
struct outputs *outputs_open_among(const struct output_settings *settings,
                                   const struct shaping *shaping, const struct format_list *formats,
                                   struct error *err);
typedef int output_renderer(const struct format *format, const void *subject,
                            const struct shaping *shaping, struct buffer *out, struct error *err);
/* `profiles` are those behind `subject`, for --source. */
int outputs_write_with(struct outputs *outputs, output_renderer *render, const void *subject,
                       struct page_profiles profiles, struct error *err);

/* 0 if the stream is no terminal. */
size_t terminal_columns(int fd);
