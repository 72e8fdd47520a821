/* What hotwalk says on standard error about a profile that it has written. */
#pragma once

#include "cli/output.h"

/* For the end of a recording: the hottest few functions, and the files written. */
void summary_print(const struct profile *profile, const struct shaping *shaping,
                   const struct outputs *outputs);
/* Says so if the shaping drops every sample. */
void summary_warn_if_emptied(const struct profile *profile, const struct shaping *shaping);
/* Says what the metric that is shown cannot see. */
void summary_warn_if_incomplete(const struct profile *profile, const struct shaping *shaping);
/* Says so if a key of --group-by does not occur. An error would lose the recording. */
void summary_warn_if_ungrouped(const struct profile *const *profiles, size_t count,
                               const struct shaping *shaping);
