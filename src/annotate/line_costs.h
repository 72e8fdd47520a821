/* Sums the cost of each source line, by the function that it lies in. */
#pragma once

#include "base/map.h"
#include "profile/display.h"

struct cost {
    int64_t self, total;
    uint32_t last_sample; /* + 1, so that recursion counts once */
};

static inline void cost_add(struct cost *cost, uint32_t sample, int64_t value, bool is_leaf)
{
    cost->self = value_add(cost->self, is_leaf ? value : 0);
    cost->total = value_add(cost->total, cost->last_sample == sample + 1 ? 0 : value);
    cost->last_sample = sample + 1;
}

struct line_cost {
    uint32_t line; /* 0 for the samples that have none */
    struct cost cost;
};

/* One function in one file. Functions that share a name, such as overloads, each have their own. */
struct listing {
    uint32_t name; /* in the display */
    const struct frame *frame;
    struct cost cost;
    VEC(struct line_cost) lines;
};

/* A zeroed one is empty. */
struct listings {
    VEC(struct listing) all;
    struct interner keys;
    struct map line_places; /* from a listing and a line to its index in `lines` */
};

/* Counts the frame at that index of the display's latest path. */
void listings_add(struct listings *listings, const struct display *display, struct path path,
                  size_t index, uint32_t sample, int64_t value);
/* Puts the costliest listing first, and its lines in order. Nothing can be added afterwards. */
void listings_sort(struct listings *listings);
void listings_free(struct listings *listings);

/* Of a sorted listing. NULL for a line without samples. */
const struct cost *listing_cost_of(const struct listing *listing, uint32_t line);
/* The first line with samples, or 0. */
uint32_t listing_first_line(const struct listing *listing);

/* Whether the sample was taken in that frame's own machine code, with what is inlined into it. */
bool path_ends_within(const struct display *display, struct path path, size_t index);
