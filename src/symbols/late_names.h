/* Completes another tool's profile from the programs on this machine that have its build ids. */
#pragma once

#include "binary/local_files.h"
#include "symbols/symbolizer.h"

enum late_naming {
    /* Names the unnamed frames. Their offsets count from the module's lowest address. */
    NAME_BARE_ADDRESSES,
    /* Gives lines and inlined frames to the modules that have none. Their names stay. */
    ADD_MISSING_LINES,
};

/* Replaces `*profile`. */
void late_names_add(struct profile **profile, enum late_naming naming, struct local_files *files,
                    struct symbolizer *symbolizer);
