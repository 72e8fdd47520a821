/* Tells whether a wait at a futex is one that the C library made for a lock of its own. */
#pragma once

#include "tally/tally.h"

/* Zeroed at first. It holds ids of the tally. */
struct lock_callers {
    struct map answers;  /* by site */
    struct map spent_ns; /* on searching symbols, by origin */
};

/* Leaves it empty and usable. */
void lock_callers_free(struct lock_callers *callers);

bool lock_caller_is_libc(struct lock_callers *callers, const struct tally *tally, uint32_t stack);
