/* Applies the shaping options, in one place, so that they mean the same for every output. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

enum frame_choice {
    FRAMES_ALL,
    FRAMES_USER,
    FRAMES_KERNEL,
    FRAMES_PYTHON,
    FRAMES_NATIVE,
};

/* A zeroed one is the default shaping. */
struct shaping {
    vec_text filters, excludes, wheres;
    const char *from, *to;
    int64_t threshold_ns;
    vec_text selects;
    bool by_thread, show_ids;
    bool lines, no_inline;
    enum frame_choice frames;
    bool collapse_recursion;
    const char *frame_format;
    const char *metric;
};

void shaping_free(struct shaping *shaping);
