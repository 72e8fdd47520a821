/* Numbers the places of all isolates for the tally, and keeps their frames beyond those. */
#pragma once

#include "runtime/v8/places.h"
#include "tally/tally.h"

struct numbered_place {
    const struct isolate *isolate; /* NULL once it is frozen */
    uint32_t index;                /* of its place; or, once frozen, of its stack */
    uint32_t lack;                 /* once frozen */
};

/* A zeroed one is empty. It lasts as long as the tally's sites. */
struct sites {
    VEC(struct numbered_place) places;
    struct profile *frozen; /* holds only stacks; may be NULL */
};

void sites_free(struct sites *sites);

uint32_t sites_of_place(struct sites *sites, struct place *place, struct tally *tally);
/* Names the isolate's places for good, so that it can be freed. */
void sites_freeze(struct sites *sites, const struct isolate *isolate);

/* Returns a stack of the profile. */
uint32_t sites_export(const struct sites *sites, uint64_t number, struct profile *profile);
/* Adds a notice for each reason for which many of the tally's stacks lack something. */
void sites_add_notices(const struct sites *sites, const struct tally *tally,
                       struct profile *profile);
