/* Spends its time at the edge of the C library: small_calls plt|clock|malloc. */
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "spin.h"

static const char *volatile text = "";
static void *volatile block;
static volatile size_t result;

KEEP static void call_through_plt(void)
{
    result = strlen(text);
}

static void leave(int number)
{
    _exit(0);
}

/* Some processors never take an interrupt in a stub, unless it is made to jump to itself. */
KEEP static void make_stub_endless(void)
{
    char *stub;
    int32_t distance;
    __asm__("lea strlen@PLT(%%rip), %0" : "=r"(stub));
    memcpy(&distance, stub + 2, sizeof(distance)); /* jmp *distance(%rip) */
    memcpy(stub + 6 + distance, &stub, sizeof(stub));
    signal(SIGVTALRM, leave);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 100000 }, NULL);
}

KEEP static void read_clock(void)
{
    struct timespec now;
    for (int i = 0; i < 10000; i++)
        clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

KEEP static void allocate(void)
{
    for (int i = 0; i < 10000; i++) {
        block = malloc(64);
        free(block);
    }
}

KEEP int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "plt") == 0) {
        make_stub_endless();
        call_through_plt();
    }
    while (thread_cpu_seconds() < 0.2) {
        if (strcmp(mode, "clock") == 0)
            read_clock();
        else
            allocate();
    }
    return 0;
}
