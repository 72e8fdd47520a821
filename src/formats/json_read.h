/* The readers of profiles in JSON, and what they share. */
#pragma once

#include <jansson.h>

#include "formats/builder.h"

int cpuprofile_read(struct profile_builder *builder, const json_t *root);
int speedscope_read(struct profile_builder *builder, const json_t *root);

/* The member's text, or "" where it is missing or no string. */
const char *member_text(const json_t *object, const char *key);
/* Reads a whole number, also one that is written as 3.0. */
bool member_whole(const json_t *number, int64_t *value);
int64_t member_whole_or_zero(const json_t *object, const char *key);
/* A frame from a name, which may be spelled as in folded text, and a file, which may be "". */
struct frame member_frame(struct profile *profile, const json_t *name, const char *path,
                          double line);
