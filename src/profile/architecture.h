/* Tells on which processors a profile was recorded. */
#pragma once

#include "profile/profile.h"

#define FACT_ARCHITECTURE "architecture"

/* NULL for another profiler's. A sum of several gives a list. */
const char *profile_architecture(const struct profile *profile);
