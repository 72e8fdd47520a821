/* Spins at the end of a random path of 24 calls, so that nearly every sample has a stack of its
 * own. */
#include <stdlib.h>

#include "../spin.h"

static void descend(unsigned path, int depth);

KEEP static void left(unsigned path, int depth)
{
    descend(path, depth);
}

KEEP static void right(unsigned path, int depth)
{
    descend(path, depth);
}

KEEP static void descend(unsigned path, int depth)
{
    if (depth)
        (path & 1 ? left : right)(path >> 1, depth - 1);
    for (int i = 0; !depth && i < 100000; i++)
        __asm__ volatile("");
}

int main(int argc, char **argv)
{
    /* However long a path took, it gave one stack, so it counts as one period at 10 kHz. */
    const double longest_round = 0.0001;
    double seconds = strtod(argv[1], NULL), last = thread_cpu_seconds();
    for (unsigned path = 1; seconds > 0; path = path * 1664525 + 1013904223) {
        descend(path >> 8, 24);
        double now = thread_cpu_seconds();
        seconds -= now - last < longest_round ? now - last : longest_round;
        last = now;
    }
    return 0;
}
