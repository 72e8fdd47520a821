/* What the user asked to profile. */
#pragma once

#include <stdbool.h>

#include "base/vec.h"

/* At most one kind is set. With none, the target is everything that is visible. */
struct target {
    bool all;
    vec_u32 pids;
    bool no_children;
    vec_u32 tids;
    const char *cgroup, *unit, *container;
    bool commands; /* only the commands that are started through record/run.h */
};
