/* One process's live bytes over time. Of changes in quick succession, it logs the highest and the
 * last. */
#pragma once

#include "tally/tally.h"

struct heap_point {
    int64_t time_ns, bytes;
};

struct heap_series {
    struct context labels; /* those of the process; it owns their texts */
    struct heap_point logged, highest, last;
};

/* `context` is that of one of the process's samples. The series may outlast the tally's ids. */
void heap_series_init(struct heap_series *series, const struct tally *tally, uint32_t context);
void heap_series_free(struct heap_series *series);

void heap_series_set(struct heap_series *series, struct tally *tally, struct heap_point point);
/* Logs what it has held back. */
void heap_series_flush(struct heap_series *series, struct tally *tally);
