/*
 * Knows which windows there are, and keeps their index: the last hours in memory, and each that is
 * over as a file in the folder's .index. Those files are a cache, made anew when they are missing
 * or broken. Every call may block.
 */
#pragma once

#include "serve/chart.h"
#include "serve/recent_windows.h"

/* All but the first member start zeroed. */
struct catalogue {
    const char *folder;  /* or NULL */
    vec_stretch windows; /* the earliest first */
    int64_t listed_at_ns;
    struct map resident; /* indexes, by hour */
    struct map complete; /* the hours that are over and need no more work */
};

void catalogue_free(struct catalogue *catalogue);

/* `recent` are closed windows. The folder is listed again if the last list is older than that. */
void catalogue_update(struct catalogue *catalogue, const struct recent_windows *recent,
                      int64_t max_list_age_ns);

/* These two read windows for about `budget_ns`, the latest first. */

/* Gives the chart the windows from `first` up to `end`, the first as its place 0. */
void catalogue_fill_chart(struct catalogue *catalogue, const struct recent_windows *recent,
                          size_t first, size_t end, int64_t budget_ns, struct chart *chart);
/* Indexes the windows that lack it. True if some are left. */
bool catalogue_catch_up(struct catalogue *catalogue, const struct recent_windows *recent,
                        int64_t budget_ns);
