/* What an output format provides. The table of them is view/output_formats.c, above all their
 * writers. */
#pragma once

#include "profile/display.h"

/* Appends the whole file. The display's profile is already shaped. */
typedef int format_writer(struct display *display, struct buffer *out, struct error *err);

struct format {
    const char *name;
    const char *endings[3]; /* of file names, up to a NULL */
    const char *media_type;
    format_writer *write;
    bool is_binary;
    bool needs_timeline; /* a recording keeps times for it */
    bool only_sums;      /* it shows nothing of the order of samples */
    bool stores;         /* it keeps hidden frames too, so that it can be shaped again */
};

format_writer blackfire_write, callgrind_write, cpuprofile_write, folded_write, pprof_write,
    speedscope_write, trace_write, vprof_write;

/* Gzipped pprof that loses nothing of the profile, which need not be shaped. */
void pprof_encode(const struct profile *profile, struct buffer *out);
/* The same before compression. */
void pprof_encode_raw(const struct profile *profile, struct buffer *out);
