/* Turns the largest causes of cut stacks into notices. */
#pragma once

#include "profile/profile.h"
#include "tally/tally.h"

enum {
    MIN_ADVISED_SAMPLES = 3,
    MIN_ADVISED_PERCENT = 1,
};

/* Whether so many of all samples are worth a notice. */
static inline bool is_much(uint64_t count, uint64_t total)
{
    return count >= MIN_ADVISED_SAMPLES && count * 100 >= total * MIN_ADVISED_PERCENT;
}

void cut_advice_add_notices(const struct tally *tally, struct profile *profile);
