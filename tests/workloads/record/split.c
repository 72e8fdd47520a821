/* Spends three quarters of its CPU time in heavy and one in light. Usage: split SECONDS */
#include <stdlib.h>

#include "../spin.h"

KEEP static void heavy(void)
{
    spin(0.03);
}

KEEP static void light(void)
{
    spin(0.01);
}

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
    /* By rounds and not by the clock, which goes on while a virtual CPU is paused. */
    for (; seconds > 1e-9; seconds -= 0.04) {
        heavy();
        light();
    }
    return 0;
}
