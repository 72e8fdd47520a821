/*
 * The hash map, from a number to a number or a pointer. A zeroed one is empty.
 * For a wider key, intern it and index a vector by its id. The order of iteration differs by run.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    union {
        uint64_t value;
        void *pointer;
    };
    bool used;
};

struct map {
    struct map_entry *entries;
    size_t len, cap;
};

/* An entry's address holds until the next insertion or removal. */
struct map_entry *map_find(const struct map *map, uint64_t key);
/* Finds the entry, or adds one with the value 0. `added` may be NULL. */
__attribute__((returns_nonnull)) struct map_entry *map_insert(struct map *map, uint64_t key,
                                                              bool *added);
void map_remove(struct map *map, uint64_t key);
/* Leaves the map empty and usable. */
void map_free(struct map *map);

static inline void *map_pointer(const struct map *map, uint64_t key)
{
    const struct map_entry *entry = map_find(map, key);
    return entry ? entry->pointer : NULL;
}

/* The first entry in use after `previous`, or after the start for NULL. */
struct map_entry *map_next(const struct map *map, const struct map_entry *previous);

/* NOLINTBEGIN(bugprone-macro-parentheses): `entry` is a declarator */
#define map_for_each(entry, map) \
    for (struct map_entry *entry = map_next((map), NULL); entry; entry = map_next((map), entry))
/* NOLINTEND(bugprone-macro-parentheses) */
