/* Reads pprof, folded text, .cpuprofile and speedscope, told apart by content, gzipped or not. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* The profile has at least one metric. An error starts with `name` and gives the place. */
struct profile *profile_read_bytes(const void *bytes, size_t size, const char *name,
                                   struct error *err);
/* "-" is standard input. */
struct profile *profile_read_path(const char *path, struct error *err);
