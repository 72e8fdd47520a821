/* Finds the rule for an address from the best source that has one, and remembers it. */
#pragma once

#include "base/hash.h"
#include "unwind/rule.h"

enum rule_query {
    QUERY_INTERRUPTED,          /* the address is the next instruction to run */
    QUERY_RETURN,               /* it is a return address */
    QUERY_EMULATED_INTERRUPTED, /* these two ask the instructions, where the tables led nowhere */
    QUERY_EMULATED_RETURN,
    QUERY_COUNT,
};

struct cached_rule {
    uint64_t key; /* the vaddr and the query */
    uint32_t binary_id;
    struct rule rule;
};

/* Fills a cache line. The newer rule comes first. */
struct rule_set {
    struct cached_rule ways[2];
} __attribute__((aligned(64)));

/* One table serves all files. It grows to a bound, and from then on new rules evict old ones. */
struct rule_cache {
    struct unwind_runtimes runtimes;
    struct rule_set *sets;
    size_t set_count; /* a power of two */
    size_t added;
    uint64_t refusals; /* of rules that were not derived, since their file had had its time */
};

void rule_cache_init(struct rule_cache *cache, struct unwind_runtimes runtimes);
void rule_cache_free(struct rule_cache *cache);

static inline struct rule_set *rule_cache_set(const struct rule_cache *cache, uint64_t key,
                                              uint32_t id)
{
    return &cache->sets[hash_mix(key ^ (uint64_t)id << 40, 0x9e3779b97f4a7c15) &
                        (cache->set_count - 1)];
}

static inline const struct rule *rule_cache_probe(const struct rule_cache *cache, uint64_t key,
                                                  uint32_t id)
{
    const struct rule_set *set = rule_cache_set(cache, key, id);
    for (size_t way = 0; way < ARRAY_LEN(set->ways); way++)
        if (set->ways[way].key == key && set->ways[way].binary_id == id)
            return &set->ways[way].rule;
    return NULL;
}

/* The slow path of rule_cache_find. */
struct rule rule_cache_add(struct rule_cache *cache, struct binary *binary, uint64_t vaddr,
                           enum rule_query query);

/* `id` is the binary's. */
static inline struct rule rule_cache_find(struct rule_cache *cache, struct binary *binary,
                                          uint32_t id, uint64_t vaddr, enum rule_query query)
{
    const struct rule *rule = rule_cache_probe(cache, vaddr * QUERY_COUNT + query, id);
    return rule ? *rule : rule_cache_add(cache, binary, vaddr, query);
}

/* The rule at `vaddr`, if the function that starts at `start_vaddr` leads there. */
struct rule rule_cache_find_from_start(struct rule_cache *cache, struct binary *binary,
                                       uint64_t start_vaddr, uint64_t vaddr);
