/* Sizes the rings from the CPU count and the rate. */
#include "kernel/ring_layout.h"

#include <sys/param.h>
#include <unistd.h>

#include "abi/records.h"

enum {
    CPUS_PER_RING = 8,
    MIN_BYTES = 4 << 20,
    MAX_BYTES = 16 << 20,
    BYTES_PER_HZ = 4096, /* for each CPU: half a second of 8 KiB stacks */
};

struct ring_layout ring_layout_choose(uint32_t cpu_count, uint32_t frequency_hz, uint32_t count,
                                      uint64_t bytes)
{
    if (!count)
        count = howmany(cpu_count, CPUS_PER_RING);
    struct ring_layout layout = { .cpus_per_ring = howmany(cpu_count, MIN(count, MAX_RINGS)),
                                  .bytes = (uint32_t)getpagesize() };
    layout.count = howmany(cpu_count, layout.cpus_per_ring);
    if (!bytes)
        bytes = MAX(MIN_BYTES,
                    MIN(MAX_BYTES, (uint64_t)layout.cpus_per_ring * frequency_hz * BYTES_PER_HZ));
    while (layout.bytes < bytes)
        layout.bytes *= 2;
    return layout;
}
