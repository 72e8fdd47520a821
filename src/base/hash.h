/* Hashes keys. The seed is random for each run, so that input cannot be built to collide. */
#pragma once

#include <stddef.h>
#include <stdint.h>

extern uint64_t hash_seed;

static inline uint64_t hash_mix(uint64_t a, uint64_t b)
{
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_u64(uint64_t key)
{
    return hash_mix(hash_mix(key ^ hash_seed, 0x9e3779b97f4a7c15), 0xd6e8feb86659fd93);
}

uint64_t hash_bytes(const void *bytes, size_t size);
