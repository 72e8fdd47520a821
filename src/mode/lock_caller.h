/* Tells whether a wait at a futex is one that the C library made for a lock of its own. */
#pragma once

#include "tally/tally.h"

/* `answers` remembers them by site, so it is to be freed when the tally is cleared. */
bool lock_caller_is_libc(struct map *answers, const struct tally *tally, uint32_t stack);
