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

/* For other loops like that of spin. Returns the CPU time since `*last`, and moves that on. */
static inline double end_round(double *last)
{
    double before = *last;
    *last = thread_cpu_seconds();
    return *last - before < longest_round ? *last - before : longest_round;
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
