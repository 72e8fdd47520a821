/*
 * The interner: gives equal byte strings one id, counted from 0 in order of first sight.
 * A zeroed one is empty. A struct that is interned must have no padding.
 */
#pragma once

#include <stdbool.h>

#include "base/vec.h"

struct interned {
    const void *bytes; /* 8-byte aligned, followed by a NUL, and never moved */
    uint32_t size;
    uint32_t hash;
};

struct interner {
    VEC(struct interned) entries;
    uint32_t *slots; /* id + 1, or 0 */
    size_t slot_count;
    VEC(char *) blocks;
    char *room;
    size_t room_size, block_bytes;
};

uint32_t interner_add(struct interner *interner, const void *bytes, size_t size);
bool interner_find(const struct interner *interner, const void *bytes, size_t size, uint32_t *id);
/* Leaves the interner empty and usable. */
void interner_free(struct interner *interner);

static inline uint32_t interner_add_text(struct interner *interner, const char *text)
{
    return interner_add(interner, text, strlen(text));
}

static inline uint32_t interner_count(const struct interner *interner)
{
    return (uint32_t)interner->entries.len;
}

/* The memory that it has written to. */
static inline size_t interner_footprint(const struct interner *interner)
{
    return interner->block_bytes - interner->room_size +
           interner->entries.len * sizeof(struct interned) +
           interner->slot_count * sizeof(*interner->slots);
}

static inline const void *interner_bytes(const struct interner *interner, uint32_t id)
{
    return interner->entries.items[id].bytes;
}

static inline size_t interner_size(const struct interner *interner, uint32_t id)
{
    return interner->entries.items[id].size;
}
