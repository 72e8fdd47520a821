/* Decides whether a file may be shown as a function's source. docs/annotate.md has the rules. */
#pragma once

#include "annotate/source_file.h"
#include "binary/local_files.h"

/* Set the first four, and leave the rest zeroed. */
struct source_finder {
    struct local_files files;
    int64_t recorded_unix_ns; /* when the recording began at the latest; 0 if unknown */
    bool is_for_others;       /* the text goes into a file that may be passed on */
    /* Any local user may ask, and the finder is used beside the recorder's thread. */
    bool is_served;

    struct interner paths, builds;
    VEC(struct candidate *) candidates; /* by path */
    VEC(int64_t) build_unix_ns;         /* by build; 0 if it is not on this machine */
};

struct found_source {
    const struct source_file *file; /* lasts as long as the finder */
    const char *path;
    bool is_unchecked; /* it is newer than the recording, but the user named its folder */
};

int source_finder_find(struct source_finder *finder, const struct profile *profile,
                       const struct listing *listing, struct found_source *found,
                       struct error *err);
/* Lets go of the files that it has read. */
void source_finder_forget(struct source_finder *finder);
void source_finder_free(struct source_finder *finder);
