/*
 * Loads that are hard to count. SECONDS are of CPU time, except for a crowd. The first two print
 * the first function's share of the CPU time, which a scheduler's turns can move from a half.
 *   timing lockstep HZ SECONDS   spends half of each period of the clock in each of two functions
 *   timing paced HZ SECONDS      wakes with each period, and works for a tenth of it in each
 *   timing bursts MS COUNT       works for 1 ms after each sleep of so long
 *   timing maps SECONDS          calls bpf() on a map without rest
 *   timing crowd THREADS SECONDS keeps so many threads ready to run
 *   timing deep                  sleeps for ever, below 64 KiB of stack
 */
#include <linux/bpf.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../spin.h"

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

KEEP static void first_half(int64_t until_ns)
{
    while (now_ns() < until_ns)
        ;
}

KEEP static void second_half(int64_t until_ns)
{
    while (now_ns() < until_ns)
        ;
}

static double first_seconds, second_seconds;

/* A virtual CPU that was paused took no samples, so no call counts for longer than it was to last.
 */
static double time_half(void (*half)(int64_t), int64_t until_ns)
{
    double most = (double)(until_ns - now_ns()) / 1e9, start = thread_cpu_seconds();
    half(until_ns);
    double used = thread_cpu_seconds() - start;
    return most < 0 ? 0 : used < most ? used : most;
}

static void lockstep(int64_t period_ns, double seconds)
{
    while (first_seconds + second_seconds < seconds) {
        int64_t start_ns = now_ns() / period_ns * period_ns;
        first_seconds += time_half(first_half, start_ns + period_ns / 2);
        second_seconds += time_half(second_half, start_ns + period_ns);
    }
}

static void paced(int64_t period_ns, double seconds)
{
    while (first_seconds + second_seconds < seconds) {
        int64_t start_ns = (now_ns() / period_ns + 1) * period_ns;
        struct timespec start = { start_ns / 1000000000, start_ns % 1000000000 };
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &start, NULL);
        first_seconds += time_half(first_half, now_ns() + period_ns / 10);
        second_seconds += time_half(second_half, now_ns() + period_ns / 10);
    }
}

static void bursts(int sleep_ms, int count)
{
    while (count--) {
        usleep(sleep_ms * 1000);
        first_half(now_ns() + 1000000);
    }
}

/* Ticks are skipped only during the map's own work, and a Bloom filter's hashing is most of a call.
 */
static int call_maps(double seconds)
{
    static char value[512];
    union bpf_attr create = { .map_type = BPF_MAP_TYPE_BLOOM_FILTER,
                              .value_size = sizeof(value),
                              .max_entries = 1,
                              .map_extra = 10 };
    union bpf_attr update;
    memset(&update, 0, sizeof(update));
    update.map_fd = (uint32_t)syscall(SYS_bpf, BPF_MAP_CREATE, &create, sizeof(create));
    update.value = (uintptr_t)value;
    while (thread_cpu_seconds() < seconds)
        for (int i = 0; i < 100; i++)
            if (syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, &update, sizeof(update)) < 0)
                return 1;
    return 0;
}

static pthread_barrier_t start_line;
static _Atomic int64_t crowd_end_ns = INT64_MAX;

static void *jostle(void *unused)
{
    pthread_barrier_wait(&start_line);
    first_half(crowd_end_ns);
    return NULL;
}

static int crowd(unsigned count, double seconds)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 64 * 1024);
    pthread_barrier_init(&start_line, NULL, count + 1);
    for (pthread_t thread; count; count--)
        if (pthread_create(&thread, &small, jostle, NULL))
            return 1;
    crowd_end_ns = now_ns() + (int64_t)(seconds * 1e9);
    jostle(NULL);
    return 0;
}

KEEP static int sleep_deep(void)
{
    volatile char filler[64 * 1024];
    memset((char *)filler, 1, sizeof(filler));
    return pause() + filler[0];
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "deep") == 0)
        return sleep_deep();
    double first = atof(argv[2]), second = argc > 3 ? atof(argv[3]) : 0;
    if (strcmp(argv[1], "maps") == 0)
        return call_maps(first);
    if (strcmp(argv[1], "crowd") == 0)
        return crowd((unsigned)first, second);
    if (strcmp(argv[1], "bursts") == 0) {
        bursts((int)first, (int)second);
        return 0;
    }
    (strcmp(argv[1], "paced") == 0 ? paced : lockstep)((int64_t)(1e9 / first), second);
    printf("%f\n", first_seconds / (first_seconds + second_seconds));
    return 0;
}
