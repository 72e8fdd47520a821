/* Runs a loop from anonymous memory at 0x10000000, as a JIT compiler would. It writes no map. */
#include "generate.h"

KEEP int main(void)
{
    void *code = mmap((void *)0x10000000, LOOP_SIZE, ANY_ACCESS,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (code == MAP_FAILED)
        return 1;
    generate_loop(code);
    run_generated(code, 0.15);
    return 0;
}
