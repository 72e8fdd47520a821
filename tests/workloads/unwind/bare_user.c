/* Calls into bare_library.c. Built with frame pointers, it leaves a stale one to tempt a walk. */
#include "../spin.h"
#include "bare_library.h"

KEEP static void callback(double seconds)
{
    spin(seconds);
}

KEEP static void caller(void)
{
    bare_returns(0.1);
    bare_calls_back(callback, 0.1);
    bare_never_returns(0.1);
}

KEEP int main(void)
{
    caller();
    return 0;
}
