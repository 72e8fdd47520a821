/* Turns places into a profile's frames, and says what they lack. */
#pragma once

#include "profile/profile.h"
#include "runtime/v8/places.h"

/* Returns a stack of the profile: the function, then those inlined into it. */
uint32_t place_export(const struct place *place, struct profile *profile);
enum lack place_lack(const struct place *place);

/* Adds the notice that `count` of `total` samples lack something, if that is many. */
void lack_add_notice(enum lack lack, uint64_t count, uint64_t total, struct profile *profile);
