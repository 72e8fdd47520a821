/* Tries known code sequences, runtimes' tables, call frame information, and then emulation. */
#include "unwind/rules.h"

#include <sys/mman.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "unwind/arch.h"
#include "unwind/cfi.h"
#include "unwind/hooks.h"
#include "unwind/time_budget.h"

enum {
    FIRST_SET_COUNT = 1 << 10,
    MAX_SET_COUNT = 1 << 17, /* 8 MiB */
    HUGE_PAGE_SIZE = 2 << 20,
};

static struct rule rule_from_instructions(const struct code *code, uint64_t vaddr, bool is_return)
{
    struct rule rule, framed;
    uint64_t setup_vaddr;
    bool is_proven =
        arch_emulate_to_return(code, vaddr, is_return, &rule) && !(rule.flags & RULE_TENTATIVE);
    if (!is_proven && arch_find_frame_setup(code, vaddr, &setup_vaddr) &&
        arch_emulate_from_start(code, setup_vaddr, vaddr, &framed))
        rule = framed;
    rule.flags |= RULE_EMULATED;
    if (arch_is_in_entry(code, vaddr - is_return))
        rule.flags |= RULE_IN_ENTRY;
    if (arch_follows_clone(code, vaddr))
        rule.flags |= RULE_AFTER_CLONE;
    return rule;
}

static bool rule_from_runtime(struct unwind_runtimes runtimes, struct binary *binary,
                              uint64_t vaddr, bool is_return, struct rule *rule)
{
    for (size_t i = 0; i < runtimes.len; i++) {
        const struct unwind_hooks *hooks = runtimes.hooks[i];
        if (!hooks->find_rule || !hooks->find_rule(binary, vaddr, is_return, rule))
            continue;
        if (rule->kind == RULE_RUNTIME)
            rule->runtime_index = (uint8_t)i;
        return true;
    }
    return false;
}

static struct rule rule_compile(const struct rule_cache *cache, struct binary *binary,
                                uint64_t vaddr, enum rule_query query)
{
    const struct code code = { .binary = binary };
    bool is_return = query == QUERY_RETURN || query == QUERY_EMULATED_RETURN;
    if (query >= QUERY_EMULATED_INTERRUPTED)
        return rule_from_instructions(&code, vaddr, is_return);
    if (arch_is_signal_return(&code, vaddr, is_return))
        return (struct rule){ .kind = RULE_SIGNAL, .flags = RULE_PLANTED };

    struct rule rule;
    if (rule_from_runtime(cache->runtimes, binary, vaddr, is_return, &rule))
        return rule;

    struct call call;
    bool follows_call = is_return && arch_call_before(&code, vaddr, &call);
    if (is_return && !follows_call && arch_is_coroutine_return(&code, vaddr))
        return (struct rule){ .kind = RULE_ROOT, .flags = RULE_PLANTED };

    /* A call may end its function, so look up the byte before a return address. */
    bool has_entry = cfi_rule(binary, vaddr - is_return, &rule);
    if (is_return && !follows_call &&
        !(has_entry && (rule.kind == RULE_ROOT || rule.flags & RULE_INTERRUPTS)))
        return (struct rule){ .flags = RULE_BAD_RETURN };
    if (has_entry) {
        arch_amend_rule(binary, vaddr, is_return, &rule);
    } else {
        rule = rule_from_instructions(&code, vaddr, is_return);
        /* Nearly every file has a little code without entries, which is not worth a search. */
        bool is_settled = (rule.kind != RULE_NONE && !(rule.flags & RULE_TENTATIVE)) ||
                          rule.flags & (RULE_IN_ENTRY | RULE_AFTER_CLONE);
        if (!is_settled && cfi_add_debug_file(binary))
            return rule_compile(cache, binary, vaddr, query);
    }
    if (follows_call && !call.is_direct)
        rule.flags |= RULE_AFTER_INDIRECT_CALL;
    return rule;
}

static void allocate(struct rule_cache *cache, size_t set_count)
{
    cache->set_count = set_count;
    size_t size = set_count * sizeof(*cache->sets);
    bool is_large = size >= HUGE_PAGE_SIZE;
    cache->sets = aligned_alloc(is_large ? HUGE_PAGE_SIZE : _Alignof(struct rule_set), size);
    if (!cache->sets)
        alloc_fail();
    /* Each frame reads a set at random, which with small pages misses the TLB too. */
    if (is_large)
        madvise(cache->sets, size, MADV_HUGEPAGE);
    memset(cache->sets, 0, size);
}

void rule_cache_init(struct rule_cache *cache, struct unwind_runtimes runtimes)
{
    cache->runtimes = runtimes;
    cache->added = cache->refusals = 0;
    allocate(cache, FIRST_SET_COUNT);
}

void rule_cache_free(struct rule_cache *cache)
{
    free(cache->sets);
}

static void insert(struct rule_cache *cache, struct cached_rule entry)
{
    struct rule_set *set = rule_cache_set(cache, entry.key, entry.binary_id);
    set->ways[1] = set->ways[0];
    set->ways[0] = entry;
}

static void grow(struct rule_cache *cache)
{
    struct rule_cache old = *cache;
    allocate(cache, old.set_count * 2);
    for (const struct rule_set *set = old.sets; set < old.sets + old.set_count; set++)
        for (size_t way = ARRAY_LEN(set->ways); way--;)
            if (set->ways[way].binary_id)
                insert(cache, set->ways[way]);
    rule_cache_free(&old);
}

static struct rule remember(struct rule_cache *cache, const struct binary *binary, uint64_t key,
                            struct rule rule)
{
    if (++cache->added > cache->set_count && cache->set_count < MAX_SET_COUNT)
        grow(cache);
    insert(cache, (struct cached_rule){ key, binary_id(binary), rule });
    return rule;
}

struct rule rule_cache_add(struct rule_cache *cache, struct binary *binary, uint64_t vaddr,
                           enum rule_query query)
{
    AUTO(time_budget_end) struct time_budget budget = time_budget_begin(binary);
    cache->refusals += !time_budget_is_allowed(&budget);
    if (!time_budget_is_allowed(&budget))
        return (struct rule){ .flags = RULE_BAD_RETURN };
    return remember(cache, binary, vaddr * QUERY_COUNT + query,
                    rule_compile(cache, binary, vaddr, query));
}

struct rule rule_cache_find_from_start(struct rule_cache *cache, struct binary *binary,
                                       uint64_t start_vaddr, uint64_t vaddr)
{
    uint64_t key = hash_u64(start_vaddr) ^ vaddr;
    const struct rule *known = rule_cache_probe(cache, key, binary_id(binary));
    if (known)
        return *known;
    struct rule rule = { .kind = RULE_NONE };
    AUTO(time_budget_end) struct time_budget budget = time_budget_begin(binary);
    cache->refusals += !time_budget_is_allowed(&budget);
    if (!time_budget_is_allowed(&budget))
        return rule;
    arch_emulate_from_start(&(struct code){ .binary = binary }, start_vaddr, vaddr, &rule);
    return remember(cache, binary, key, rule);
}
