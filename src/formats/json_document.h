/* Parses JSON for the readers, and gets values out of it. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "profile/profile.h"

/* Takes a bounded amount of memory. Half a character in a name becomes U+FFFD. */
json_t *json_document_parse(const char *text, size_t size, struct error *err);

/* The member's text, or "" where it is missing or no string. */
const char *member_text(const json_t *object, const char *key);
/* Reads a whole number, also one that is written as 3.0. */
bool member_whole(const json_t *number, int64_t *value);
int64_t member_whole_or_zero(const json_t *object, const char *key);
/* A frame from a name, which may be spelled as in folded text, and a file, which may be "". */
struct frame member_frame(struct profile *profile, const json_t *name, const char *path,
                          double line);
