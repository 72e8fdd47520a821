/* SplitMix64, seeded for each thread by the clock and an address. */
#include "heap/strata.h"

#include "heap/clocks.h"

static __thread uint64_t state;

void random_reseed(void)
{
    state = 0;
}

uint32_t random_below(uint32_t limit)
{
    if (!state)
        state = (uint64_t)clocks_read_ns(CLOCK_MONOTONIC) ^ (uintptr_t)&state << 16;
    uint64_t bits = state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (uint32_t)((bits >> 32) * limit >> 32);
}
