/*
 * Works at the bottom of a deep stack and at the top, in turns, for some CPU time. Prints the deep
 * part's share of that time. Each turn ends with a write, so that /proc shows its progress.
 * Usage: depths KIB SECONDS DEEP_PERCENT [coroutine]
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#include "../spin.h"

#ifndef TURN_LENGTH
#define TURN_LENGTH 1000000
#endif

enum {
    FRAME_SIZE = 256,
    COROUTINE_STACK_SIZE = 2 << 20,
};

static int kibibytes, deep_percent, sink;
static double seconds, deep_seconds, shallow_seconds;

static inline __attribute__((always_inline)) double work(long length)
{
    double start = thread_cpu_seconds();
    for (long i = 0; i < length; i++)
        __asm__ volatile("");
    if (write(sink, "", 1) < 0)
        exit(1);
    /* A virtual CPU that was paused took no samples. */
    double used = thread_cpu_seconds() - start;
    return used < longest_round ? used : longest_round;
}

static int has_time_left(void)
{
    return deep_seconds + shallow_seconds < seconds;
}

static int is_deep_turn(void)
{
    return deep_seconds * 100 <= (deep_seconds + shallow_seconds) * deep_percent;
}

KEEP static void deep_work(void)
{
    do
        deep_seconds += work(TURN_LENGTH);
    while (has_time_left() && is_deep_turn());
}

KEEP static void shallow_work(void)
{
    shallow_seconds += work(TURN_LENGTH);
}

KEEP static void descend(const char *until)
{
    volatile char local[FRAME_SIZE - 16];
    local[0] = 0;
    if ((const char *)local > until)
        descend(until);
    else
        deep_work();
    (void)local[0];
}

KEEP static void take_turns(void)
{
    while (has_time_left()) {
        if (is_deep_turn())
            descend((char *)__builtin_frame_address(0) - kibibytes * 1024L);
        else
            shallow_work();
    }
}

static void run_as_coroutine(void)
{
    static ucontext_t caller, coroutine;
    static char stack[COROUTINE_STACK_SIZE];
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
    coroutine.uc_link = &caller;
    makecontext(&coroutine, take_turns, 0);
    swapcontext(&caller, &coroutine);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    kibibytes = (int)strtol(argv[1], NULL, 10);
    seconds = strtod(argv[2], NULL);
    deep_percent = (int)strtol(argv[3], NULL, 10);
    sink = open("/dev/null", O_WRONLY);
    if (argc > 4)
        run_as_coroutine();
    else
        take_turns();
    printf("%f\n", deep_seconds / (deep_seconds + shallow_seconds));
    return 0;
}
