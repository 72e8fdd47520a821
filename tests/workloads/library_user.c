/* A program and its two libraries, each built from this file, with time spent in known places. */
#include <stdlib.h>

#include "spin.h"

void outer(double seconds, double inner_seconds);
void inner(double seconds);

/* Busy in the function that it is inlined into, unlike a call of spin. */
static inline __attribute__((always_inline, unused)) void stay(double seconds)
{
    for (double end = thread_cpu_seconds() + seconds; thread_cpu_seconds() < end;)
        for (volatile int i = 0; i < 200000; i++)
            continue;
}

#if defined(INNER)
void inner(double seconds)
{
    stay(seconds);
}
#elif defined(OUTER)
KEEP static void hidden(double seconds)
{
    stay(seconds);
}

KEEP static void dispatch(double seconds, double inner_seconds)
{
    hidden(seconds);
    inner(inner_seconds);
}

void outer(double seconds, double inner_seconds)
{
    dispatch(seconds, inner_seconds);
}
#else
/* Takes the seconds to spend in the outer library, in the inner below it, and in the inner alone.
 */
int main(int argc, char **argv)
{
    outer(strtod(argv[1], NULL), strtod(argv[2], NULL));
    inner(strtod(argv[3], NULL));
    return 0;
}
#endif
