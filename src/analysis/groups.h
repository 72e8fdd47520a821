/* Sums a profile by the values of one label. */
#pragma once

#include "profile/profile.h"

struct group {
    const char *value; /* NULL for the samples without the label */
    int64_t cost;
    int64_t cpu_ns;        /* 0 where the profile has no CPU time */
    struct span_sum spans; /* of that name, where the label names spans */
};

struct groups {
    VEC(struct group) rows; /* the costliest first, and the one without a value last */
    int64_t total;
    bool counts_spans; /* `spans` is filled in, and its counts are those of the samples' spans */
    bool has_nested;   /* of `span`: some lie within others, whose cost leaves them out */
};

/* `groups` starts zeroed. The texts are the profile's. */
void groups_find(struct groups *groups, const struct profile *profile, uint32_t metric,
                 const char *key);
void groups_free(struct groups *groups);

bool groups_key_names_spans(const char *key);
