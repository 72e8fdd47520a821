/*
 * Spends its time in a function whose name the build chooses with -DHOT=NAME, as a program or as
 * a library (-DLIBRARY, and -DUSES_LIBRARY for its program).
 *
 * named [CPU_SECONDS [READY_FILE]]
 */
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

#ifndef HOT
#define HOT hot
#endif

void work(double cpu_seconds);

#ifndef USES_LIBRARY
/* Exported, and just before the hidden functions, so that its name is the one to lend wrongly. */
int neighbour(int number);
KEEP int neighbour(int number)
{
    return number + 1;
}

KEEP static void HOT(double cpu_seconds)
{
    spin(cpu_seconds);
}

__attribute__((always_inline)) static inline void inlined(double cpu_seconds)
{
    HOT(cpu_seconds); /* the line in inlined */
}

KEEP void work(double cpu_seconds)
{
    inlined(cpu_seconds); /* the line in work */
}
#endif

#ifndef LIBRARY
KEEP int main(int argc, char **argv)
{
    FILE *ready = argc > 2 ? fopen(argv[2], "w") : NULL;
    if (ready)
        fclose(ready);
    work(argc > 1 ? strtod(argv[1], NULL) : 0.1);
    return 0;
}
#endif
