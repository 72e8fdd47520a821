/*
 * A series of hash tables, each four times the last. A block goes into the first whose bucket has
 * room, so nothing ever moves, and the memory in use follows the number of blocks.
 */
#include "heap/blocks.h"

#include <errno.h>
#include <stddef.h>
#include <sys/mman.h>

enum {
    BUCKET_SLOTS = 4, /* one cache line */
    FIRST_TABLE_BITS = 9,
    TABLE_COUNT = 6,
    MAX_FILTER_COUNT = 128, /* far below its byte's limit, as threads may add at once */
};

struct slot {
    uintptr_t addr; /* 0 if free */
    struct block block;
};

uint8_t block_filter[BLOCK_FILTER_SIZE];
static struct slot *tables[TABLE_COUNT];

static unsigned bits_of(unsigned table)
{
    return FIRST_TABLE_BITS + 2 * table;
}

/* NULL if that table has not been needed yet. */
static struct slot *bucket_of(unsigned table, uintptr_t addr)
{
    struct slot *slots = __atomic_load_n(&tables[table], __ATOMIC_ACQUIRE);
    uint64_t hash = (addr ^ addr >> 17) * UINT64_C(0x9e3779b97f4a7c15);
    return slots ? slots + (hash >> (64 - bits_of(table))) * BUCKET_SLOTS : NULL;
}

static void map_table(unsigned table)
{
    int saved = errno;
    size_t size = (sizeof(struct slot) * BUCKET_SLOTS) << bits_of(table);
    struct slot *none = NULL, *slots = mmap(NULL, size, PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (slots != MAP_FAILED && !__atomic_compare_exchange_n(&tables[table], &none, slots, false,
                                                            __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        munmap(slots, size);
    errno = saved;
}

static struct slot *claim_slot(struct slot *bucket, uintptr_t addr)
{
    for (struct slot *slot = bucket; slot < bucket + BUCKET_SLOTS; slot++) {
        uintptr_t none = 0;
        if (!__atomic_load_n(&slot->addr, __ATOMIC_RELAXED) &&
            __atomic_compare_exchange_n(&slot->addr, &none, addr, false, __ATOMIC_ACQUIRE,
                                        __ATOMIC_RELAXED))
            return slot;
    }
    return NULL;
}

bool blocks_add(uintptr_t addr, struct block block)
{
    if (__atomic_load_n(block_filter_at(addr), __ATOMIC_RELAXED) >= MAX_FILTER_COUNT)
        return false;
    for (unsigned table = 0; table < TABLE_COUNT; table++) {
        if (!bucket_of(table, addr))
            map_table(table);
        struct slot *bucket = bucket_of(table, addr);
        if (!bucket)
            return false;
        struct slot *slot = claim_slot(bucket, addr);
        if (slot) {
            slot->block = block;
            __atomic_add_fetch(block_filter_at(addr), 1, __ATOMIC_RELAXED);
            return true;
        }
    }
    return false;
}

static struct slot *find_slot(uintptr_t addr)
{
    for (unsigned table = 0; addr && table < TABLE_COUNT; table++) {
        struct slot *bucket = bucket_of(table, addr);
        if (!bucket)
            break;
        for (struct slot *slot = bucket; slot < bucket + BUCKET_SLOTS; slot++)
            if (__atomic_load_n(&slot->addr, __ATOMIC_RELAXED) == addr)
                return slot;
    }
    return NULL;
}

bool blocks_find(uintptr_t addr, struct block *block)
{
    const struct slot *slot = find_slot(addr);
    if (slot)
        *block = slot->block;
    return slot;
}

bool blocks_remove(uintptr_t addr, struct block *block)
{
    struct slot *slot = find_slot(addr);
    if (!slot)
        return false;
    *block = slot->block;
    /* A realloc that moves a block gives up its address early, so its next owner may be here too.
     */
    if (!__sync_bool_compare_and_swap(&slot->addr, addr, 0))
        return false;
    __atomic_sub_fetch(block_filter_at(addr), 1, __ATOMIC_RELAXED);
    return true;
}
