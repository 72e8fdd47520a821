/* Open addressing, and a chain of blocks. */
#include "calls/table.h"

#include <sys/mman.h>

enum {
    FIRST_CAPACITY = 1024,
    BLOCK_WORDS = 32 << 10,
};

struct pool_block {
    struct pool_block *previous;
    uint64_t words[BLOCK_WORDS - 1];
};

static void *map_zeros(size_t size)
{
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}

static bool grow(struct table *table)
{
    struct table grown = { .len = table->len, .cap = table->cap ? 2 * table->cap : FIRST_CAPACITY };
    grown.slots = map_zeros(grown.cap * sizeof(*grown.slots));
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < table->cap; i++)
        if (table->slots[i].key)
            *table_seek(&grown, table->slots[i].key) = table->slots[i];
    table_free(table);
    *table = grown;
    return true;
}

bool table_add(struct table *table, uint64_t key, void *value)
{
    if (table->len >= table->cap / 4 * 3 && !grow(table))
        return false;
    *table_seek(table, key) = (struct table_slot){ key, value };
    table->len++;
    return true;
}

void table_free(struct table *table)
{
    if (table->slots)
        munmap(table->slots, table->cap * sizeof(*table->slots));
    *table = (struct table){ 0 };
}

void *pool_take(struct pool *pool, size_t size)
{
    size_t words = (size + 7) / 8;
    if (!pool->last || pool->used + words >= BLOCK_WORDS) {
        struct pool_block *block = map_zeros(sizeof(*block));
        if (!block)
            return NULL;
        block->previous = pool->last;
        *pool = (struct pool){ block };
    }
    pool->used += words;
    return &pool->last->words[pool->used - words];
}

void pool_free(struct pool *pool)
{
    while (pool->last) {
        struct pool_block *block = pool->last;
        pool->last = block->previous;
        munmap(block, sizeof(*block));
    }
}
