/* Queues the kernel's reports of forks, execs, mappings and exits, and applies them in the order of
 * time. */
#pragma once

#include <linux/perf_event.h>

#include "base/buffer.h"
#include "process/processes.h"

struct sideband_event {
    int64_t time_ns;
    size_t offset; /* of its record within `records` */
};

struct sideband {
    struct buffer records;
    VEC(struct sideband_event) queue;
    size_t applied;
    uint64_t lost_records;
    uint64_t throttles;       /* of the timers, which report through the same rings */
    bool events_count_losses; /* so the records that tell of them are not counted too */
};

/* Asks for the records that this file reads. */
void sideband_configure(struct perf_event_attr *attr);
void sideband_free(struct sideband *sideband);

/* Empties one CPU's ring into the queue. True if it may have lost records. */
bool sideband_collect(struct sideband *sideband, struct perf_event_mmap_page *ring);
/* Notes that records may be missing from that time until now. */
void sideband_add_gap(struct sideband *sideband, int64_t from_ns);
/* Call after collecting, and before applying. */
void sideband_sort(struct sideband *sideband);
void sideband_apply_until(struct sideband *sideband, int64_t time_ns, struct processes *processes);
/* Drops what was applied. The rest waits for the next round. */
void sideband_release(struct sideband *sideband);
