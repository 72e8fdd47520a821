/* Runs two commands at once, in turns of milliseconds, so that both meet the same machine. */
#pragma once

#include "record/session.h"

enum sharing {
    SHARING_ONE_CPU, /* both are bound to one CPU, and the scheduler gives the turns */
    SHARING_STOPS,   /* each has every CPU in its turn, while the other is stopped */
};

/* One CPU is steadier and needs no signals, but would change what a parallel program does. */
enum sharing together_choose_sharing(bool is_parallel);

struct together_result {
    struct session_result
        runs[2]; /* SESSION_TIME_UP for one that was ended because the other failed */
    struct run usage[2];
    bool usage_is_whole; /* no process outlived its parent, and so escaped the kernel's sum */
};

/* As session_record. The commands start in this order, and their samples get the run labels 1
 * and 2. */
int together_record(struct recorder *recorder, const struct command commands[2],
                    enum sharing sharing, struct together_result *result, struct error *err);
