/* The blocks whose frees matter. It takes no lock, so a fork or a signal cannot leave it stuck. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    BLOCK_FILTER_SIZE = 1 << 16,
};

struct block {
    uint64_t weight : 47;
    uint64_t is_followed : 1; /* a probe has told of it */
    uint64_t site : 16;
};

/* How many blocks there are among the addresses that share each byte. */
extern uint8_t block_filter[BLOCK_FILTER_SIZE] __attribute__((visibility("hidden")));

/* Neighbours in the heap are neighbours here, which keeps most of the filter out of the cache. */
static inline uint8_t *block_filter_at(uintptr_t addr)
{
    return &block_filter[((addr >> 4) + (addr >> 20)) % BLOCK_FILTER_SIZE];
}

static inline bool blocks_may_have(const void *pointer)
{
    return __builtin_expect(__atomic_load_n(block_filter_at((uintptr_t)pointer), __ATOMIC_RELAXED),
                            0);
}

/* Only the thread that owns an address may pass it. Each returns false if it did nothing. */
bool blocks_add(uintptr_t addr, struct block block);
bool blocks_find(uintptr_t addr, struct block *block);
bool blocks_remove(uintptr_t addr, struct block *block);
