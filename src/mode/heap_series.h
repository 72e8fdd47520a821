/* One process's live bytes over time. Of changes in quick succession, it logs the highest and the
 * last. */
#pragma once

#include "tally/tally.h"

struct heap_point {
    int64_t time_ns, bytes;
};

struct heap_series {
    uint32_t context; /* of one of the process's samples */
    struct heap_point logged, highest, last;
};

void heap_series_set(struct heap_series *series, struct tally *tally, struct heap_point point);
/* Logs what it has held back. */
void heap_series_flush(struct heap_series *series, struct tally *tally);
