/* Reports what became of a recording's samples: as JSON for --stats, and as the closing lines. */
#pragma once

#include "base/outfile.h"
#include "cli/output.h"

/* Refuses a file that one of the outputs goes to. */
struct outfile *stats_open(const char *path, const struct output_settings *settings,
                           const struct outputs *outputs, struct error *err);
int stats_write(struct outfile *file, const struct profile *profile, struct error *err);
void stats_print_summary(const struct profile *profile);
