/* Says why samples were lost or never taken, and what to change. */
#pragma once

#include "kernel/priority.h"
#include "profile/profile.h"

struct loss_circumstances {
    uint64_t ring_bytes;
    struct delays delays;
    bool ticks_when_idle;
};

/* Adds notices to a profile whose counts are set. */
void loss_advice_add_notices(const struct loss_circumstances *circumstances,
                             struct profile *profile);
