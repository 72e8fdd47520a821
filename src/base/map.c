/* Open addressing with linear probing. */
#include "base/map.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/hash.h"

static struct map_entry *probe(const struct map *map, uint64_t key)
{
    size_t mask = map->cap - 1;
    size_t slot = hash_u64(key) & mask;
    while (map->entries[slot].used && map->entries[slot].key != key)
        slot = (slot + 1) & mask;
    return &map->entries[slot];
}

static void grow(struct map *map)
{
    struct map larger = { .len = map->len, .cap = map->cap ? map->cap * 2 : 16 };
    larger.entries = alloc_zeroed(larger.cap, sizeof(*larger.entries));
    map_for_each(entry, map)
        *probe(&larger, entry->key) = *entry;
    free(map->entries);
    *map = larger;
}

struct map_entry *map_find(const struct map *map, uint64_t key)
{
    if (!map->len)
        return NULL;
    struct map_entry *entry = probe(map, key);
    return entry->used ? entry : NULL;
}

struct map_entry *map_insert(struct map *map, uint64_t key, bool *added)
{
    if (map->len * 3 >= map->cap * 2)
        grow(map);
    struct map_entry *entry = probe(map, key);
    if (added)
        *added = !entry->used;
    if (!entry->used) {
        *entry = (struct map_entry){ .key = key, .used = true };
        map->len++;
    }
    return entry;
}

void map_remove(struct map *map, uint64_t key)
{
    struct map_entry *entry = map_find(map, key);
    if (!entry)
        return;
    size_t mask = map->cap - 1;
    size_t hole = (size_t)(entry - map->entries);
    /* Entries that probed past the hole move back into it, so no tombstone is needed. */
    for (size_t slot = (hole + 1) & mask; map->entries[slot].used; slot = (slot + 1) & mask) {
        size_t home = hash_u64(map->entries[slot].key) & mask;
        if (((slot - home) & mask) >= ((slot - hole) & mask)) {
            map->entries[hole] = map->entries[slot];
            hole = slot;
        }
    }
    map->entries[hole].used = false;
    map->len--;
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){ 0 };
}

struct map_entry *map_next(const struct map *map, const struct map_entry *previous)
{
    for (size_t slot = previous ? (size_t)(previous - map->entries) + 1 : 0; slot < map->cap;
         slot++)
        if (map->entries[slot].used)
            return &map->entries[slot];
    return NULL;
}
