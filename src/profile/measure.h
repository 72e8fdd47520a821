/* Says what a metric's values mean, and spells them. */
#pragma once

#include "base/error.h"
#include "base/units.h"
#include "profile/profile.h"

enum quantity {
    QUANTITY_COUNT,
    QUANTITY_TIME,
    QUANTITY_BYTES,
};

struct measure {
    uint32_t metric;
    const char *name;
    enum quantity quantity;
    unsigned decimals;
    double scale; /* a value times this is a count, nanoseconds or bytes */
    /* For outputs that need time: a count lasts the period, or 1 ms without one, and a byte 1 us.
     */
    double ns_per_value;
};

struct measure measure_of(const struct profile *profile, uint32_t metric);
/* The metric with that name, or the default one for NULL. The error lists those that there are. */
int measure_find(const struct profile *profile, const char *name, struct measure *measure,
                 struct error *err);

/* Appends the names of the profile's metrics, for a message. */
void measure_list(const struct profile *profile, struct buffer *out);
/* The stated time between samples, else their mean CPU time, else 0. */
double measure_period_ns(const struct profile *profile);

/* How long the value lasts where an output needs time. */
int64_t measure_duration_ns(const struct measure *measure, int64_t value);
/* For people: "1,204", "1.21 s", "3.50 MiB". */
struct amount measure_amount(const struct measure *measure, double value);
/* Times in whole microseconds, and other values as they are. */
int64_t measure_whole(const struct measure *measure, int64_t value);
/* As folded text counts: the same, with the metric's decimal point. */
void measure_add_count(const struct measure *measure, struct buffer *out, int64_t value);

/* Rounds to the nearest value, and stops at the limits of the type. */
int64_t value_round(long double value);
