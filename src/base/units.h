/* Spells numbers for people: `printf("%s", units_bytes(size).text)`. */
#pragma once

#include "base/buffer.h"

/* As a call's result, it lasts until the end of the statement. */
struct amount {
    char text[40];
};

/* Units of which each is `step` times the one before. The page spells by these too. */
struct unit_ladder {
    unsigned step;
    const char *names[8]; /* up to a NULL */
};

extern const struct unit_ladder units_of_time, units_of_size;
/* A long time is spelled in two neighbours of these. */
extern const struct unit_ladder units_of_clock;

enum {
    UNITS_CLOCK_FROM_SECONDS = 120
};

struct amount units_duration(double ns);              /* "850 us", "1.25 s", "3m 20s" */
struct amount units_bytes(double bytes);              /* "512 B", "1.50 MiB" */
struct amount units_count(double count);              /* "17,138", "0.5" */
struct amount units_share(double part, double whole); /* "12.5%", "<0.1%" */

/* For programs: exactly `value` / 10^decimals, without trailing zeros. `decimals` is at most 18. */
void units_add_fixed(struct buffer *out, int64_t value, unsigned decimals);
