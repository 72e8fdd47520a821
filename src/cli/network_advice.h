/* Points from one direction of network mode to the other, which a table or a folded file lacks. */
#pragma once

#include "profile/profile.h"

/* `shown` is the metric that was asked for, or NULL. */
void network_advice_print(const struct profile *profile, const char *shown);
