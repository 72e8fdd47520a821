/* Turns frames on the machine stack into sites, each of which stands for a method and those
 * inlined. */
#pragma once

#include "profile/profile.h"
#include "runtime/hotspot/frames.h"
#include "runtime/unnamed.h"
#include "tally/tally.h"

/* It starts zeroed, and lasts as long as the tally's sites. Equal frames of any JVMs get one site.
 */
struct java_sites {
    struct interner texts, chains; /* a site's number is the id of its chain */
    struct map recent; /* sites, by the serial of a blob or a method and a place in it */
    VEC(struct named_frame) chain;
};

void java_sites_free(struct java_sites *sites);
/* Sets the frame's `fault` if a method in it has no name. `jvm` may be NULL for an unknown frame.
 */
uint32_t java_sites_add(struct java_sites *sites, struct jvm *jvm, struct java_frame *frame,
                        struct tally *tally);
/* How many frames a site's number stands for. */
size_t java_sites_depth(const struct java_sites *sites, uint64_t number);
/* Returns a stack of the profile. */
uint32_t java_sites_export(const struct java_sites *sites, uint64_t number,
                           struct profile *profile);
/* The name of a frame that lacks its own for that reason. */
struct unnamed_text java_unknown_name(enum stack_end fault);
