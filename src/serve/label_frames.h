/* Puts labels into stacks, for a store that drops the labels of samples. */
#pragma once

#include "profile/profile.h"

/* A copy whose stacks begin with a frame KEY=VALUE for each of the keys that their sample has. */
struct profile *label_frames_add(const struct profile *profile, const vec_text *keys);
