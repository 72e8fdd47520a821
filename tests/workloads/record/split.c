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
    while (thread_cpu_seconds() < seconds) {
        heavy();
        light();
    }
    return 0;
}
