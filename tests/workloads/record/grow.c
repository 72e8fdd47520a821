/* Keeps 60 MiB, takes and frees 20 MiB five times, then keeps 40 MiB in huge pages where it may. */
#include <stdlib.h>
#include <sys/mman.h>

#include "../spin.h"

#define MIB ((size_t)1 << 20)

static inline __attribute__((always_inline)) char *touch(size_t size, int advice)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        exit(1);
    madvise(memory, size, advice);
    for (size_t offset = 0; offset < size; offset += 4096)
        ((volatile char *)memory)[offset] = 1;
    return memory;
}

KEEP static void keep(void)
{
    touch(60 * MIB, MADV_NOHUGEPAGE);
}

KEEP static void churn(void)
{
    for (int i = 0; i < 5; i++)
        munmap(touch(20 * MIB, MADV_NOHUGEPAGE), 20 * MIB);
}

KEEP static void keep_huge(void)
{
    touch(40 * MIB, MADV_HUGEPAGE);
}

int main(void)
{
    keep();
    churn();
    keep_huge();
    return 0;
}
