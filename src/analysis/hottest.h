/* Ranks functions by their cost. */
#pragma once

#include "profile/display.h"

struct hot_entry {
    uint32_t name; /* in the display */
    int64_t self;
    int64_t total; /* a sample counts once, however often the function recurs in it */
};

struct hottest {
    /* By falling self cost, then total, then name. A sample without frames is its task's own. */
    VEC(struct hot_entry) functions;
    VEC(struct hot_entry) tasks; /* processes and threads, by falling total */
    int64_t total;
};

/* `hottest` starts zeroed. */
void hottest_find(struct hottest *hottest, struct display *display);
void hottest_free(struct hottest *hottest);
