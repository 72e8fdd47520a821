/* Cuts a stretch of time out of a window, so that the parts of a window add up to it. */
#pragma once

#include "profile/profile.h"

/*
 * `window` has a timeline, and `part` lies within it. A wait counts as far as it lies in the part.
 * A level is known only for the window's end, so every part has all of it.
 */
struct profile *window_cut(const struct profile *window, struct stretch part);
