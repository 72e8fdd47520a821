/* Applies the shaping options, in one place, so that they mean the same for every output. */
#pragma once

#include "base/error.h"
#include "profile/frame_choice.h"
#include "profile/profile.h"

enum {
    MAX_GROUP_KEYS = 4
};

/* A zeroed one is the default shaping. */
struct shaping {
    vec_text filters, excludes, wheres;
    const char *from, *to;
    int64_t threshold_ns;
    vec_text selects;
    vec_text groups; /* the keys of --group-by */
    bool by_thread, show_ids;
    bool lines, no_inline;
    enum frame_choice frames;
    bool collapse_recursion;
    const char *frame_format;
    const char *metric;

    /* These follow from the output, and are no options. */
    bool keep_hidden; /* keeps the frames that --frames native would bring out */
    bool drop_times;  /* sums the samples that differ only in their times */
};

void shaping_free(struct shaping *shaping);

/* Refuses what is wrong whatever the profile: a bad pattern, template, time or condition. */
int shaping_check(const struct shaping *shaping, struct error *err);

/*
 * A new profile of the samples and frames that the shaping keeps. It has every metric, and the
 * chosen one as its default. Frames keep their addresses and lines, and samples their labels and
 * times: profile/display.h spells them.
 */
struct profile *profile_shape(const struct profile *profile, const struct shaping *shaping,
                              struct error *err);
/*
 * The same, or `profile` itself where that would be a mere copy. Its tables may then hold entries
 * that no sample uses. The caller frees `*copy`.
 */
const struct profile *profile_shape_if_needed(const struct profile *profile,
                                              const struct shaping *shaping, struct profile **copy,
                                              struct error *err);
