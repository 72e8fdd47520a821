/* Turns the candidates that grew into findings. diff.h has what sorts and frees those. */
#pragma once

#include "analysis/candidates.h"

/* Each finding's call paths are set aside before the next, so its callers are not blamed for it. */
void findings_collect(const struct diff *diff, const path_set *whole,
                      const vec_candidate *candidates, struct bar bar, vec_finding *findings);
/* Sets the callers of its function to those on the path that grew most. */
void finding_set_callers(const struct cost_table *table, const path_set *paths,
                         struct finding *finding);
