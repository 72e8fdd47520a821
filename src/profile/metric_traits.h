/* What is known of a metric by its name and unit. Files store only those two. */
#pragma once

#include <stdbool.h>

/* What becomes of a metric when one stretch of time follows another. */
enum over_time {
    OVER_TIME_ADDS_UP,     /* it counts what happened, as CPU time does */
    OVER_TIME_LAST_STANDS, /* it is a level at the stretch's end, as memory in use is */
};

struct metric_traits {
    enum over_time over_time;
    bool lasts;         /* a value is how long its sample lasts; otherwise a sample is a moment */
    const char *family; /* the name under which collectors keep it, with its relatives */
    bool samples_heap;  /* it is estimated from allocations, each of which stands for many */
};

/* Any other tool's metric adds up, and is of the family "other". */
struct metric_traits metric_traits_of(const char *name, const char *unit);
