/* Builds profiles for tests, and shows them as text. */
#pragma once

#include "profile/shape.h"

/* With the metrics of a CPU recording at 1,000 Hz. */
struct profile *cpu_profile_new(void);

/*
 * Adds a sample. The stack is spelled as in folded text without the process; a "~" before a name
 * marks an interpreter's frame, and a "+" an inlined one. Labels are "key=value key=value".
 */
void add_sample_at(struct profile *profile, const char *labels, const char *stack, int64_t time_ns,
                   const int64_t *values);
/* For a profile from cpu_profile_new. */
void add_cpu_samples(struct profile *profile, const char *labels, const char *stack, int64_t count);

/*
 * A timeline of 30 ms with the spans checkout (number 1, user=7, around query, 2), checkout (3) and
 * home (4), the marker "warm", and the level "live".
 */
struct profile *shop_profile_new(void);

/* Uses every field of the model. Equal seeds give equal profiles. */
struct profile *random_profile_new(uint64_t seed);

/* These texts are the caller's to free. A failure gives "error: MESSAGE". */
char *rendered(const struct profile *profile, const char *format, const struct shaping *shaping);
/* Everything in the profile, in an order that does not depend on its ids. */
char *dumped(const struct profile *profile);

/* Writes the profile in the format, and reads it back. */
struct profile *reread(const struct profile *profile, const char *format);

#define assert_rendered(profile, format, shaping, expected)         \
    do {                                                            \
        AUTO_FREE char *text_ = rendered(profile, format, shaping); \
        assert_string_equal(text_, expected);                       \
    } while (0)

#define assert_contains(text, part)                          \
    do {                                                     \
        if (!strstr(text, part))                             \
            fail_msg("'%s' is not in:\n%s", (part), (text)); \
    } while (0)

/* A list of option values that lasts as long as its block. */
#define TEXTS(...)                                                                    \
    {                                                                                 \
        (const char *[]){ __VA_ARGS__ }, ARRAY_LEN(((const char *[]){ __VA_ARGS__ })) \
    }
