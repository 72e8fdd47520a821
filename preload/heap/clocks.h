/*
 * Reads a clock from within an allocator. Sanitizers and libfaketime replace clock_gettime with
 * code that allocates, or that is not ready at the first malloc, so this asks the kernel itself.
 */
#pragma once

#include <errno.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static inline int64_t clocks_read_ns(clockid_t clock)
{
    int saved = errno;
    struct timespec now = { 0 };
    syscall(SYS_clock_gettime, clock, &now);
    errno = saved;
    return now.tv_sec * 1000000000 + now.tv_nsec;
}
