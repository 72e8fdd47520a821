/* Converts and spells the values of a metric. */
#include "profile/measure.h"

#include <math.h>

#include "base/clock.h"

int64_t value_round(long double value)
{
    if (isnan(value))
        return 0;
    return value >= (long double)INT64_MAX   ? INT64_MAX
           : value <= (long double)INT64_MIN ? INT64_MIN
                                             : llroundl(value);
}

static int64_t sum_metric(const struct profile *profile, uint32_t metric)
{
    int64_t total = 0;
    for (uint32_t sample = 0; sample < profile_sample_count(profile); sample++)
        total = value_add(total, profile_values(profile, sample)[metric]);
    return total;
}

double measure_period_ns(const struct profile *profile)
{
    int samples = profile_find_metric(profile, "samples"),
        cpu = profile_find_metric(profile, "cpu");
    if (profile->period_ns > 0 || samples < 0 || cpu < 0)
        return (double)profile->period_ns;
    double count = (double)sum_metric(profile, (uint32_t)samples) /
                   pow(10, profile->metrics.items[samples].decimals);
    return count > 0 ? fmax(0, (double)sum_metric(profile, (uint32_t)cpu) / count) : 0;
}

struct measure measure_of(const struct profile *profile, uint32_t metric)
{
    const struct metric *described = &profile->metrics.items[metric];
    const char *unit = profile_string(profile, described->unit);
    struct measure measure = { .metric = metric,
                               .name = profile_string(profile, described->name),
                               .decimals = described->decimals,
                               .scale = 1 / pow(10, described->decimals) };
    double unit_ns;
    if (strcmp(unit, "nanoseconds") == 0) {
        measure.quantity = QUANTITY_TIME;
        unit_ns = 1;
    } else if (strcmp(unit, "bytes") == 0) {
        measure.quantity = QUANTITY_BYTES;
        unit_ns = NS_PER_US;
    } else {
        unit_ns = measure_period_ns(profile);
    }
    measure.ns_per_value = measure.scale * (unit_ns > 0 ? unit_ns : NS_PER_MS);
    return measure;
}

void measure_list(const struct profile *profile, struct buffer *out)
{
    for (size_t i = 0; i < profile->metrics.len; i++)
        buffer_printf(out, "%s%.40s", i ? ", " : "",
                      profile_string(profile, profile->metrics.items[i].name));
}

int measure_find(const struct profile *profile, const char *name, struct measure *measure,
                 struct error *err)
{
    if (!profile->metrics.len)
        return error_set(err, "the profile measures nothing; record it again");
    int metric = name ? profile_find_metric(profile, name) : (int)profile->default_metric;
    if (metric < 0) {
        AUTO(buffer_free) struct buffer known = { 0 };
        measure_list(profile, &known);
        return error_set(err, "there is no metric '%.100s'; this profile has %s", name,
                         buffer_text(&known));
    }
    *measure = measure_of(profile, (uint32_t)metric);
    return 0;
}

int64_t measure_duration_ns(const struct measure *measure, int64_t value)
{
    return value_round((long double)value * measure->ns_per_value);
}

struct amount measure_amount(const struct measure *measure, double value)
{
    value *= measure->scale;
    return measure->quantity == QUANTITY_TIME    ? units_duration(value)
           : measure->quantity == QUANTITY_BYTES ? units_bytes(value)
                                                 : units_count(value);
}

int64_t measure_whole(const struct measure *measure, int64_t value)
{
    return measure->quantity == QUANTITY_TIME ? value_round((long double)value / NS_PER_US) : value;
}

void measure_add_count(const struct measure *measure, struct buffer *out, int64_t value)
{
    units_add_fixed(out, measure_whole(measure, value), measure->decimals);
}
