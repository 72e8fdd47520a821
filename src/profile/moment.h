/* Reads the times that --from and --to take. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct moment {
    bool is_offset; /* `ns` counts from the start of the profile, not from 1970 */
    int64_t ns;
};

/*
 * Reads "2.5s", "10m ago", "14:05", "14:05:30.5" or RFC 3339, where the zone may be left out for
 * local time. A time of day is its last occurrence up to `now_unix_ns`, or the one nearest to
 * `near_unix_ns` unless that is 0.
 */
int moment_parse(const char *text, int64_t now_unix_ns, int64_t near_unix_ns, struct moment *moment,
                 struct error *err);
