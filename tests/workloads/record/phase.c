/*
 * Spins in a function that -DPHASE names, then executes the rest of its arguments.
 * Usage: phase SECONDS [COMMAND...]. As a library, `enter` spins there instead.
 */
#include <stdlib.h>
#include <unistd.h>

#include "../spin.h"

#ifndef PHASE
#define PHASE phase
#endif

void enter(double seconds);

KEEP static void PHASE(double seconds)
{
    spin(seconds);
}

KEEP void enter(double seconds)
{
    PHASE(seconds);
}

int main(int argc, char **argv)
{
    enter(strtod(argv[1], NULL));
    return argc > 2 ? execv(argv[2], argv + 2) : 0;
}
