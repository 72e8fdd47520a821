/* Packs a window into the bodies of Pyroscope's push requests, within its default limits. */
#pragma once

#include "profile/profile.h"
#include "serve/outbox.h"

typedef VEC(struct parcel) vec_parcel;

/* Refuses a KEY=VALUE that Pyroscope would refuse in every request. */
int pyroscope_check_labels(const vec_text *labels, struct error *err);
/* Appends no parcel for a window without samples. */
int pyroscope_pack(const struct profile *window, const char *host, vec_parcel *parcels,
                   struct error *err);
