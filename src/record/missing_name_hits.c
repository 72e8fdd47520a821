/* A sample counts against one frame: the innermost that lacks something. */
#include "record/missing_name_hits.h"

#include "base/alloc.h"

enum {
    START_UP_FRAMES = 3, /* such as _start and the two that lead to main */
};

static struct stack stack_of(const struct tally *tally, uint32_t entry)
{
    return tally_stack(tally, tally_entry(tally, entry)->stack);
}

static uint64_t hits_of(const struct missing_name_hits *hits, uint32_t entry)
{
    int64_t value = tally_entry_values(hits->tally, entry)[hits->metric];
    return value > 0 ? (uint64_t)value : 0;
}

/* The depth of the innermost frame of user code, or the stack's length if that is not native. */
static size_t find_leaf(const struct tally *tally, struct stack stack)
{
    size_t depth = 0;
    while (depth < stack.len && tally_site(tally, stack.frames[depth])->kind == SITE_KERNEL)
        depth++;
    return depth < stack.len && tally_site(tally, stack.frames[depth])->kind == SITE_CODE
               ? depth
               : stack.len;
}

void missing_name_hits_init(struct missing_name_hits *hits, const struct tally *tally,
                            uint32_t metric)
{
    uint32_t site_count = interner_count(&tally->sites);
    *hits = (struct missing_name_hits){ .tally = tally,
                                        .metric = metric,
                                        .leaf_hits = alloc_zeroed(site_count, sizeof(uint64_t)),
                                        .is_lacking = alloc_zeroed(site_count, sizeof(bool)) };
    for (uint32_t i = 0; i < tally_entry_count(tally); i++) {
        struct stack stack = stack_of(tally, i);
        size_t leaf = find_leaf(tally, stack);
        if (leaf < stack.len)
            hits->leaf_hits[stack.frames[leaf]] += hits_of(hits, i);
        hits->all_hits += hits_of(hits, i);
        hits->sample_count += (uint64_t)tally_entry_values(tally, i)[VALUE_TICKS] ?: 1;
    }
}

void missing_name_hits_free(struct missing_name_hits *hits)
{
    free(hits->leaf_hits);
    free(hits->is_lacking);
}

/* A caller matters in the leaf's own file, and in the one that called there. NULL if none lacks. */
static const struct site *find_lacking_caller(const struct missing_name_hits *hits,
                                              struct stack stack)
{
    size_t leaf = find_leaf(hits->tally, stack);
    if (leaf == stack.len || hits->is_lacking[stack.frames[leaf]])
        return NULL;
    uint32_t leaf_origin = tally_site(hits->tally, stack.frames[leaf])->origin;
    for (size_t depth = leaf + 1; depth + START_UP_FRAMES < stack.len; depth++) {
        const struct site *site = tally_site(hits->tally, stack.frames[depth]);
        /* An interpreter's main only starts its library, and its name would tell nothing. */
        bool is_distant_main = depth + START_UP_FRAMES + 1 == stack.len && depth > leaf + 2;
        if (site->kind != SITE_CODE || is_distant_main)
            return NULL;
        if (hits->is_lacking[stack.frames[depth]])
            return site;
        if (site->origin != leaf_origin)
            return NULL;
    }
    return NULL;
}

void missing_name_hits_add_callers(const struct missing_name_hits *hits,
                                   struct symbolizer *symbolizer)
{
    const struct tally *tally = hits->tally;
    for (uint32_t i = 0; i < tally_entry_count(tally); i++) {
        const struct site *site = find_lacking_caller(hits, stack_of(tally, i));
        if (!site)
            continue;
        const struct origin *origin = map_pointer(&tally->origins, site->origin);
        symbolizer_add_caller_hits(symbolizer,
                                   origin->binary ? binary_path(origin->binary) : origin->path,
                                   hits_of(hits, i));
    }
}
