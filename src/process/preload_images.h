/* The preloaded libraries, as they are built into hotwalk. */
#pragma once

#include "process/preload.h"

struct preload_image {
    enum preload_library library; /* 0 ends the list */
    const char *name;
    const char *bytes, *end;
};

extern const struct preload_image preload_images[];
