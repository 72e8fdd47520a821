/* Copies some of a profile's columns. */
#include "serve/family.h"

#include "profile/copier.h"

_Static_assert(PROFILE_MAX_METRICS <= 32, "a set of metrics has 32 bits");

uint32_t family_metrics(const struct profile *profile, const char *family)
{
    uint32_t metrics = 0;
    for (size_t i = 0; i < profile->metrics.len; i++)
        metrics |= (uint32_t)(strcmp(profile->metrics.items[i].traits.family, family) == 0) << i;
    return metrics;
}

uint32_t family_levels(const struct profile *profile, const char *family)
{
    uint32_t levels = 0;
    for (size_t i = 0; i < profile->metrics.len; i++)
        levels |= (uint32_t)(profile->metrics.items[i].traits.over_time == OVER_TIME_LAST_STANDS)
                  << i;
    return levels & family_metrics(profile, family);
}

struct profile *family_keep(const struct profile *profile, uint32_t metrics)
{
    AUTO(copier_free) struct copier copier = { profile, profile_new() };
    copier_description(&copier);
    size_t columns[PROFILE_MAX_METRICS], count = 0;
    for (size_t i = 0; i < profile->metrics.len; i++) {
        if (metrics >> i & 1) {
            copier_metric(&copier, profile->metrics.items[i]);
            columns[count++] = i;
        }
    }
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        int64_t values[PROFILE_MAX_METRICS];
        for (size_t i = 0; i < count; i++)
            values[i] = profile_values(profile, id)[columns[i]];
        if (!values_are_zero(values, count))
            profile_add_sample(copier.to, copier_sample(&copier, id), values);
    }
    return copier.to;
}
