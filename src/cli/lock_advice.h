/* Tells the user what a profile knows of locks, and what it cannot know. */
#pragma once

#include "profile/profile.h"

/* Points to the metric `blocking` if threads waited for a holder for long. */
void lock_advice_print_contention(const struct profile *profile);
/* Says so if they waited for long on locks that record no owner. */
void lock_advice_print_ownerless(const struct profile *profile);
