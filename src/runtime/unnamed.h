/* Spells the frames that stand for what a runtime could not name, and counts their samples. */
#pragma once

#include "profile/profile.h"

struct unnamed_text {
    char text[48];
};

/* Such as "[java: process ended]". Its frame needs FRAME_UNNAMED. */
struct unnamed_text unnamed_spell(const char *subject, enum name_lack lack);
/* Adds the samples of a stack to the profile's counts, if it has such a frame. */
void unnamed_count(struct profile *profile, uint32_t stack, uint64_t sample_count);
