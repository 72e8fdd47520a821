/* For gil.py, which calls it without the GIL. */
#include <time.h>
#include <unistd.h>

/* Returns the time at which its thread begins to want the GIL back. */
double nap(unsigned microseconds)
{
    struct timespec now;
    usleep(microseconds);
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
