/* Reads the times that --from and --to take. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

struct moment {
    bool is_offset; /* `ns` counts from the start of the profile, not from 1970 */
    int64_t ns;
};

/*
 * Reads "2.5s", "10m ago", "14:05", "14:05:30.5" or RFC 3339, where the zone may be left out for
 * local time, or follow as moment_spell writes it. A time of day is its last occurrence up to
 * `now_unix_ns`, or the one nearest to `near_unix_ns` unless that is 0.
 */
int moment_parse(const char *text, int64_t now_unix_ns, int64_t near_unix_ns, struct moment *moment,
                 struct error *err);
/* Whether it reads as the same moment whenever it is read, as only a date does. */
bool moment_is_fixed(const char *text);

/* How far local time is ahead of UTC at that moment. */
int moment_zone_minutes(int64_t unix_ns);
/* Appends local time with its zone: "2025-01-31 15:05:00 UTC+01:00". */
void moment_spell(int64_t unix_ns, struct buffer *out);
