/* Hashes byte strings, sixteen bytes a step. */
#include "base/hash.h"

#include <string.h>
#include <sys/auxv.h>

uint64_t hash_seed;
static uint64_t second_seed;

__attribute__((constructor)) static void choose_seeds(void)
{
    uint64_t random[2];
    memcpy(random, (const void *)getauxval(AT_RANDOM), sizeof(random));
    /* libc makes its stack guard from these bytes, so they are only used mixed. */
    hash_seed = hash_mix(random[0], random[1] | 1);
    second_seed = hash_u64(random[1]);
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
    const unsigned char *next = bytes;
    uint64_t state = hash_seed + size;
    uint64_t words[2];
    for (; size >= sizeof(words); next += sizeof(words), size -= sizeof(words)) {
        memcpy(words, next, sizeof(words));
        state = hash_mix(words[0] ^ second_seed, words[1] ^ state);
    }
    if (size) {
        words[0] = words[1] = 0;
        memcpy(words, next, size);
        state = hash_mix(words[0] ^ second_seed, words[1] ^ state);
    }
    return hash_u64(state);
}
