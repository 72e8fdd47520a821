/* Points from wall time, which shows only an idle event loop, to what its tasks wait for. */
#pragma once

#include "profile/profile.h"

void await_advice_print(const struct profile *profile);
