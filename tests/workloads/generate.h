/* Generates a loop and runs it, as a JIT compiler would. */
#pragma once

#include <string.h>
#include <sys/mman.h>

#include "spin.h"

enum {
    ANY_ACCESS = PROT_READ | PROT_WRITE | PROT_EXEC,
    LOOP_SIZE = 15,
};

static inline void generate_loop(void *code)
{
    static const unsigned char loop[LOOP_SIZE] = {
        0x55, 0x48, 0x89, 0xe5,       /* push %rbp; mov %rsp, %rbp */
        0xb9, 0x00, 0x00, 0x10, 0x00, /* mov $0x100000, %ecx */
        0xff, 0xc9, 0x75, 0xfc,       /* 1: dec %ecx; jnz 1b */
        0x5d, 0xc3,                   /* pop %rbp; ret */
    };
    memcpy(code, loop, sizeof(loop));
}

static inline __attribute__((always_inline)) void run_generated(void *code, double seconds)
{
    for (struct countdown left = { seconds, 0 }; countdown_goes_on(&left);)
        ((void (*)(void))code)();
}
