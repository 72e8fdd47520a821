/* Finds the rule for an address from the best source that has one, and remembers it. */
#pragma once

#include "base/hash.h"
#include "unwind/rule.h"

enum rule_query {
    QUERY_INTERRUPTED,        /* the address is the next instruction to run */
    QUERY_RETURN,             /* it is a return address */
    QUERY_TRACED_INTERRUPTED, /* these two ask the instructions, where the tables led nowhere */
    QUERY_TRACED_RETURN,
    QUERY_COUNT,
};

struct cached_rule {
    uint64_t key; /* the vaddr and the query */
    uint32_t binary_id;
    struct rule rule;
};

enum {
    RULE_CACHE_SETS = 1 << 16,
    RULE_CACHE_WAYS = 2,
};

/* One table of fixed size serves all files. A set fills a cache line. */
struct rule_cache {
    struct cached_rule sets[RULE_CACHE_SETS][RULE_CACHE_WAYS];
};

_Static_assert(sizeof(struct cached_rule) * RULE_CACHE_WAYS == 64, "a set is a cache line");

struct rule_cache *rule_cache_new(void);
void rule_cache_free(struct rule_cache *cache);

struct rule rule_compile(struct binary *binary, uint64_t vaddr, enum rule_query query);

/* `id` is the binary's. The rule holds until the next call. */
static inline const struct rule *rule_cache_find(struct rule_cache *cache, struct binary *binary,
                                                 uint32_t id, uint64_t vaddr, enum rule_query query)
{
    uint64_t key = vaddr * QUERY_COUNT + query;
    uint64_t hash = hash_mix(key ^ (uint64_t)id << 40, 0x9e3779b97f4a7c15);
    struct cached_rule *set = cache->sets[hash % RULE_CACHE_SETS];
    for (int way = 0; way < RULE_CACHE_WAYS; way++)
        if (set[way].key == key && set[way].binary_id == id)
            return &set[way].rule;
    set[1] = set[0];
    set[0] = (struct cached_rule){ key, id, rule_compile(binary, vaddr, query) };
    return &set[0].rule;
}
