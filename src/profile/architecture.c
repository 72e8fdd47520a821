/* The releases that did not state it ran on only one. */
#include "profile/architecture.h"

const char *profile_architecture(const struct profile *profile)
{
    return profile_fact(profile, FACT_ARCHITECTURE)
               ?: profile_fact(profile, "version") ? "x86-64"
                                                   : NULL;
}
