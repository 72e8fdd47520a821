/*
 * Finds the waiting that makes a run longer. Wall time charges every thread with all its life, so
 * idle threads, and those that wait for the ones at work, would count the same delay many times.
 */
#pragma once

#include "profile/profile.h"

#define METRIC_WALL "wall"
#define METRIC_WAITING "waiting" /* by which blocked threads held the run up */
#define METRIC_QUEUED "queued"   /* all that threads spent waiting for a CPU */

struct waiting_options {
    bool keeps_times;
    bool keeps_all_threads; /* in `wall`, which otherwise holds running and waiting alone */
};

/* A copy of one run's timeline of wall time, with the metrics `waiting` and `queued` added. */
struct profile *waiting_measure(const struct profile *run, struct waiting_options options);

/* Takes out of `wall` what parents spent waiting for children that were recorded too. */
void waiting_drop_waits_for_children(struct profile *profile);
