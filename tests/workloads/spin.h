/* A busy loop that is not inlined, and that runs for an amount of CPU time on any machine. */
#pragma once

#include <time.h>

/* Keeps a function whole, under its own name, and on the stack while its callee runs. */
#ifdef __clang__
#define KEEP __attribute__((noinline, disable_tail_calls, unused))
#else
#define KEEP __attribute__((noipa, optimize("no-optimize-sibling-calls"), unused))
#endif

static inline double thread_cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* A long round counts as a short one: a virtual CPU that was paused took no samples. */
static const double longest_round = 0.005;

/* The CPU time that a loop like that of spin has left. `last` starts as 0. */
struct countdown {
    double seconds, last;
};

static inline int countdown_goes_on(struct countdown *left)
{
    double now = thread_cpu_seconds(), round = left->last > 0 ? now - left->last : 0;
    left->seconds -= round < longest_round ? round : longest_round;
    left->last = now;
    return left->seconds > 0;
}

KEEP static void spin(double cpu_seconds)
{
    for (double last = thread_cpu_seconds(); cpu_seconds > 0;) {
        for (int i = 0; i < 200000; i++)
            __asm__ volatile("");
        double now = thread_cpu_seconds();
        cpu_seconds -= now - last < longest_round ? now - last : longest_round;
        last = now;
    }
}
