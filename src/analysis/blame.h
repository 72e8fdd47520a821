/* Traces the growth of a path set to the function that caused it. */
#pragma once

#include "analysis/estimate.h"

enum cause {
    CAUSE_SELF,       /* its own cost grew, with that of the libraries and the kernel below it */
    CAUSE_NEW,        /* the base does not have it */
    CAUSE_CALLS,      /* it spends more in a callee that costs its other callers the same */
    CAUSE_SPREAD,     /* the growth is spread over what it calls */
    CAUSE_MORE_CALLS, /* of analysis/call_gate.h: it is called more often */
    /* These are of the checks in analysis/run_checks.h. */
    CAUSE_WAITS,
    CAUSE_MEMORY,
    CAUSE_WHOLE_RUN,
};

/* What a path set must show to count. */
struct bar {
    double growth; /* per run */
    double p;
    double errors; /* how many standard errors the estimate must lie above that growth */
};

static inline bool bar_is_cleared(struct bar bar, const struct estimate *estimate)
{
    return estimate->growth - bar.errors * estimate->error > bar.growth && estimate->p <= bar.p;
}

struct culprit {
    uint32_t function;
    enum cause cause;
    uint32_t callee; /* where the growth lies, if that is one other function; else NO_FUNCTION */
    path_set paths;  /* what it answers for */
};

/* `open` holds the call paths that no other culprit answers for. The caller frees `paths`. */
struct culprit blame_find(const struct controls *controls, const path_set *open,
                          const path_set *grown, const struct estimate *estimate, struct bar bar);
