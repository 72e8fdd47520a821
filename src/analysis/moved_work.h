/* Finds work of a library that one build does under other callers, at the same cost in all. */
#pragma once

#include "analysis/blame.h"

/* Takes such work out of `paths`, which are in rising order. */
void moved_work_set_aside(const struct controls *controls, struct bar bar, path_set *paths);
