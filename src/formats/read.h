/* Reads profiles of every format, told apart by content, gzipped or not. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* The profile has at least one metric. An error starts with `name` and gives the place. */
struct profile *profile_read_bytes(const void *bytes, size_t size, const char *name,
                                   struct error *err);
/* "-" is standard input. */
struct profile *profile_read_path(const char *path, struct error *err);

struct read_context {
    /* perf.data is read by running perf, which is only for a file that the user named. */
    bool may_run_perf;
    /*
     * An answer: the tool left the naming of native frames to its viewer. Those with FRAME_UNNAMED
     * then have, in place of a file offset, their distance from the module's lowest address.
     */
    bool has_bare_addresses;
};

struct profile *profile_read_with(const char *path, struct read_context *context,
                                  struct error *err);
