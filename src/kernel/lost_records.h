/* Counts the side-band records that a full ring has lost. By itself the kernel reports them only
 * with the CPU's next record, which may never come. */
#pragma once

#include "kernel/sideband.h"

/* PERF_FORMAT_LOST, which kernels before 6.0 refuse and their headers lack. */
enum {
    READ_FORMAT_LOST = 1 << 4,
};

/* What a read of the side-band event gives. Without READ_FORMAT_LOST it ends before `lost`. */
struct sideband_reading {
    uint64_t count, enabled_ns, lost;
};

/* Call when a CPU's ring was full and has been emptied. `counted` is kept for each event. */
void lost_records_count(struct sideband *sideband, int fd, struct perf_event_mmap_page *ring,
                        uint32_t cpu, uint64_t *counted);
