/* The USDT probes by which the sampler reports. Any tracer may attach to them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The kernel keeps it above 0 while a tracer is attached to otel_memory:alloc. */
extern volatile uint16_t probes_semaphore __attribute__((visibility("hidden")));

static inline bool probes_are_attached(void)
{
    return probes_semaphore != 0;
}

/* otel_memory:alloc. The block stands for `weight` bytes, and its end will be told. */
void probe_alloc(uintptr_t addr, uint64_t size, uint64_t weight);
/* otel_memory:free */
void probe_free(uintptr_t addr);
/* hotwalk_heap:unfollowed. An allocation that stands for `weight` bytes whose ends are not told. */
void probe_unfollowed(uint64_t size, uint64_t weight);
/* hotwalk_heap:teardown. Comes before the free of a block that the program held to its end. */
void probe_teardown(uintptr_t addr);
/* hotwalk_heap:blind. Bits of enum heap_blindness. */
void probe_blind(uint64_t bits);
