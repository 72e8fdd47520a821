/* Spends nearly all of its time on one instruction, a division, which an inlined function holds. */
#include <stdlib.h>

#include "spin.h"

static inline unsigned long divide(unsigned long value, unsigned long by)
{
    return (value | 1ul << 63) / by;
}

KEEP static unsigned long churn(unsigned long value, unsigned long by)
{
    for (int i = 0; i < 100000; i++)
        value = divide(value, by);
    return value;
}

int main(int argc, char **argv)
{
    for (double seconds = strtod(argv[1], NULL); thread_cpu_seconds() < seconds;)
        churn(1, (unsigned long)argc + 1);
    return 0;
}
