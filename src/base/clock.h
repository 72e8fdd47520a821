/* Reads clocks in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)

static inline int64_t clock_read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/*
 * The kernel's own monotonic clock, which BPF and perf stamp their records with. In a time
 * namespace it is not CLOCK_MONOTONIC, so give system calls a time to wait, never a time to wait
 * until.
 */
int64_t clock_monotonic_ns(void);
/* What to subtract from that process's CLOCK_MONOTONIC to get the clock above; 0 if it is gone. */
int64_t clock_monotonic_offset_ns(uint32_t pid);

static inline int64_t clock_unix_ns(void)
{
    return clock_read_ns(CLOCK_REALTIME);
}
