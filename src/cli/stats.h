/* Reports what became of a recording's samples: as JSON for --stats, and as the closing lines. */
#pragma once

#include "base/outfile.h"
#include "profile/profile.h"

int stats_write(struct outfile *file, const struct profile *profile, struct error *err);
void stats_print_summary(const struct profile *profile);
