/* Says why much of a recording was lost or cut short, and what to change. */
#pragma once

#include "profile/profile.h"
#include "record/tally.h"

/* Adds notices to a profile whose account is set. */
void advice_add_notices(const struct tally *tally, uint64_t ring_bytes, struct profile *profile);
