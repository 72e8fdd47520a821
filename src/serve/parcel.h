/* The body of one push request. Pyroscope accepts or refuses each of its series by itself. */
#pragma once

#include "base/buffer.h"

struct parcel_part {
    size_t offset, size; /* of one series within the body */
    uint64_t samples;
};

/* A zeroed one is empty. */
struct parcel {
    struct buffer body;
    uint64_t samples;
    int64_t start_unix_ns; /* of its oldest sample */
    VEC(struct parcel_part) parts;
};

/* `series` is a JSON object. The body is whole after each call. */
void parcel_add(struct parcel *parcel, const char *series, size_t size, uint64_t samples);
void parcel_free(struct parcel *parcel);

/* A parcel of one of its series. */
struct parcel parcel_of_part(const struct parcel *parcel, size_t index);

struct parcel_split {
    struct parcel accepted, rejected, to_retry;
};

/*
 * Sorts the series by an error that names those that failed. False if it names none. `retries`
 * holds for a failure whose kind it does not say.
 */
bool parcel_split(const struct parcel *parcel, const char *answer, bool retries,
                  struct parcel_split *split);
