/* Runs a loop from anonymous memory at 0x10000000, as a JIT compiler would. It writes no map. */
#include <string.h>
#include <sys/mman.h>

#include "spin.h"

KEEP int main(void)
{
    static const unsigned char loop[] = {
        0x55, 0x48, 0x89, 0xe5,       /* push %rbp; mov %rsp, %rbp */
        0xb9, 0x00, 0x00, 0x10, 0x00, /* mov $0x100000, %ecx */
        0xff, 0xc9, 0x75, 0xfc,       /* 1: dec %ecx; jnz 1b */
        0x5d, 0xc3,                   /* pop %rbp; ret */
    };
    void *code = mmap((void *)0x10000000, sizeof(loop), PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (code == MAP_FAILED)
        return 1;
    memcpy(code, loop, sizeof(loop));
    while (thread_cpu_seconds() < 0.15)
        ((void (*)(void))code)();
    return 0;
}
