/* Decides how many rings the CPUs share, and how large each is. */
#pragma once

#include <stdint.h>

struct ring_layout {
    uint32_t count, cpus_per_ring;
    uint32_t bytes; /* a power of two */
};

/* `count` and `bytes` are the user's wishes, or 0. */
struct ring_layout ring_layout_choose(uint32_t cpu_count, uint32_t frequency_hz, uint32_t count,
                                      uint64_t bytes);
