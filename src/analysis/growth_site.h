/* Names the places in the program's own code where a total, such as its waiting, grew. */
#pragma once

#include "analysis/diff.h"

/* Appends one finding or a few, the largest first. `total` is the growth to account for. */
void growth_site_find(const struct basis *basis, const struct estimate *total, enum cause cause,
                      vec_finding *findings);
