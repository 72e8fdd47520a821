/* Keeps interned bytes in blocks, and finds them through an open-addressed index. */
#include "base/interner.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "base/interner_batch.h"

enum {
    FIRST_BLOCK_SIZE = 1024,
    MAX_BLOCK_DOUBLINGS = 8,
    BATCH_SIZE = 32,
};

/*
 * A slot holds an id + 1 in as many bits as number the slots, and the hash's other bits above them.
 * So passing over another key's slot seldom reads its entry, which would miss the cache.
 */
static uint32_t slot_for(const struct interner *interner, uint32_t id, uint32_t hash)
{
    return (hash & ~(uint32_t)(interner->slot_count - 1)) | (id + 1);
}

static uint32_t id_in(const struct interner *interner, uint32_t slot)
{
    return (slot & (uint32_t)(interner->slot_count - 1)) - 1;
}

static uint32_t *probe(const struct interner *interner, const void *bytes, size_t size,
                       uint32_t hash)
{
    size_t mask = interner->slot_count - 1;
    for (size_t slot = hash & mask;; slot = (slot + 1) & mask) {
        if (!interner->slots[slot])
            return &interner->slots[slot];
        if ((interner->slots[slot] ^ hash) & ~mask)
            continue;
        const struct interned *entry =
            &interner->entries.items[id_in(interner, interner->slots[slot])];
        if (entry->hash == hash && entry->size == size &&
            (!size || memcmp(entry->bytes, bytes, size) == 0))
            return &interner->slots[slot];
    }
}

static void grow_index(struct interner *interner)
{
    free(interner->slots);
    interner->slot_count = interner->slot_count ? interner->slot_count * 2 : 16;
    interner->slots = alloc_zeroed(interner->slot_count, sizeof(*interner->slots));
    size_t mask = interner->slot_count - 1;
    for (uint32_t id = 0; id < interner->entries.len; id++) {
        size_t slot = interner->entries.items[id].hash & mask;
        while (interner->slots[slot])
            slot = (slot + 1) & mask;
        interner->slots[slot] = slot_for(interner, id, interner->entries.items[id].hash);
    }
}

static const void *store(struct interner *interner, const void *bytes, size_t size)
{
    size_t padded = (size + 8) & ~(size_t)7;
    if (padded > interner->room_size) {
        size_t doublings =
            interner->blocks.len < MAX_BLOCK_DOUBLINGS ? interner->blocks.len : MAX_BLOCK_DOUBLINGS;
        size_t usual = (size_t)FIRST_BLOCK_SIZE << doublings;
        interner->room_size = padded > usual ? padded : usual;
        interner->room = alloc_resize(NULL, 1, interner->room_size);
        vec_push(&interner->blocks, interner->room);
        interner->block_bytes += interner->room_size;
    }
    char *copy = interner->room;
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    interner->room += padded;
    interner->room_size -= padded;
    return copy;
}

static uint32_t add_hashed(struct interner *interner, const void *bytes, size_t size, uint32_t hash)
{
    if (size >= UINT32_MAX || interner->entries.len >= INT32_MAX)
        alloc_fail();
    if (interner->entries.len * 2 >= interner->slot_count)
        grow_index(interner);
    uint32_t *slot = probe(interner, bytes, size, hash);
    if (!*slot) {
        vec_push(&interner->entries, { store(interner, bytes, size), (uint32_t)size, hash });
        *slot = slot_for(interner, (uint32_t)interner->entries.len - 1, hash);
    }
    return id_in(interner, *slot);
}

uint32_t interner_add(struct interner *interner, const void *bytes, size_t size)
{
    return add_hashed(interner, bytes, size, (uint32_t)hash_bytes(bytes, size));
}

/*
 * A look-up reads a slot, its entry and that one's bytes. Each step is begun for all keys at once.
 * GCC would drop a call to this, as having no effect.
 */
__attribute__((always_inline)) static inline void prefetch(const struct interner *interner,
                                                           const uint32_t *hashes, size_t count)
{
    size_t mask = interner->slot_count - 1;
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&interner->slots[hashes[i] & mask]);
    for (size_t i = 0; i < count; i++)
        if (interner->slots[hashes[i] & mask])
            __builtin_prefetch(
                &interner->entries.items[id_in(interner, interner->slots[hashes[i] & mask])]);
    for (size_t i = 0; i < count; i++)
        if (interner->slots[hashes[i] & mask])
            __builtin_prefetch(
                interner_bytes(interner, id_in(interner, interner->slots[hashes[i] & mask])));
}

void interner_add_batch(struct interner *interner, const struct cursor *keys, size_t count,
                        uint32_t *ids)
{
    for (size_t start = 0; start < count; start += BATCH_SIZE) {
        size_t size = count - start < BATCH_SIZE ? count - start : BATCH_SIZE;
        uint32_t hashes[BATCH_SIZE];
        for (size_t i = 0; i < size; i++)
            hashes[i] = (uint32_t)hash_bytes(keys[start + i].next, keys[start + i].left);
        if (interner->slot_count)
            prefetch(interner, hashes, size);
        for (size_t i = 0; i < size; i++)
            ids[start + i] =
                add_hashed(interner, keys[start + i].next, keys[start + i].left, hashes[i]);
    }
}

bool interner_find(const struct interner *interner, const void *bytes, size_t size, uint32_t *id)
{
    if (!interner->entries.len)
        return false;
    uint32_t slot = *probe(interner, bytes, size, (uint32_t)hash_bytes(bytes, size));
    if (slot)
        *id = id_in(interner, slot);
    return slot != 0;
}

void interner_free(struct interner *interner)
{
    vec_for_each(block, &interner->blocks)
        free(*block);
    vec_free(&interner->blocks);
    vec_free(&interner->entries);
    free(interner->slots);
    *interner = (struct interner){ 0 };
}
