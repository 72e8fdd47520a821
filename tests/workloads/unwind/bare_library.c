/* A library to be built without unwind entries. */
#include <unistd.h>

#include "../spin.h"
#include "bare_library.h"

KEEP static void bare_inner(double seconds)
{
    volatile char local[200];
    local[0] = 0;
    spin(seconds);
    (void)local[0];
}

KEEP void bare_returns(double seconds)
{
    bare_inner(seconds);
}

KEEP void bare_calls_back(void (*function)(double), double seconds)
{
    function(seconds);
}

KEEP void bare_never_returns(double seconds)
{
    bare_inner(seconds);
    _exit(0);
}
