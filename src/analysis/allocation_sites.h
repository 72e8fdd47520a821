/* Charges each allocation to the line of the program that asked for it, not to a container's. */
#pragma once

#include "profile/display.h"

struct allocation_site {
    const char *name; /* with its line, if that is known */
    int64_t value;
};

struct allocation_sites {
    VEC(struct allocation_site) rows; /* by falling value */
    int64_t in_imports;               /* in no row: allocated while a runtime loaded modules */
    struct interner names;
};

/* `sites` starts zeroed. */
void allocation_sites_find(struct allocation_sites *sites, struct display *display);
void allocation_sites_free(struct allocation_sites *sites);

/* Whether the frame is of its language's own library, by its source, its file or its name. */
bool allocation_frame_is_standard(const struct profile *profile, const struct frame *frame);
