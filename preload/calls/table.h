/* A hash table and a pool, in memory of their own: the program's malloc may be measured too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table_slot {
    uint64_t key; /* never 0 */
    void *value;
};

/* A zeroed one is empty. */
struct table {
    struct table_slot *slots;
    size_t len, cap;
};

static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

/* The key's slot, or the empty one where it would be. */
static inline struct table_slot *table_seek(const struct table *table, uint64_t key)
{
    for (size_t i = hash_mix(0, key);; i++) {
        struct table_slot *slot = &table->slots[i & (table->cap - 1)];
        if (slot->key == key || !slot->key)
            return slot;
    }
}

static inline void *table_find(const struct table *table, uint64_t key)
{
    return table->len ? table_seek(table, key)->value : NULL;
}

/* The key must be new. Returns false if memory has run out. */
bool table_add(struct table *table, uint64_t key, void *value);
/* Leaves it empty and usable. */
void table_free(struct table *table);

/* A zeroed one is empty. */
struct pool {
    struct pool_block *last;
    size_t used;
};

/* Zeroed bytes, of less than 64 KiB, or NULL. */
void *pool_take(struct pool *pool, size_t size);
void pool_free(struct pool *pool);
