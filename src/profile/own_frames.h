/*
 * The first view of a profile: the program's own functions, with the cost of what lies below them.
 * view/page/own_frames.js has the same rules, and docs/reports.md states them.
 */
#pragma once

#include "profile/profile.h"

/* By the default metric. NULL where that would leave every stack as it is. */
struct profile *profile_own_frames(const struct profile *profile);
