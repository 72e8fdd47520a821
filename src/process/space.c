/* Keeps mappings in a balanced tree, so that no change costs more as they become many. */
#include "process/space.h"

#include <gelf.h>
#include <search.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/search.h"
#include "base/text.h"

enum {
    MAX_FILE_RANGES = 1024,
};

/* Segments can share a page of the file, as lld's do, so an executable one is preferred. */
bool mapping_find_bias(const struct mapping *mapping, uint64_t *bias)
{
    uint64_t end_offset = mapping->file_offset + (mapping->end_addr - mapping->start_addr);
    Elf *elf = binary_elf(mapping->origin->binary);
    uint64_t best_overlap = 0;
    bool best_is_code = false;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        uint64_t from =
            segment.p_offset > mapping->file_offset ? segment.p_offset : mapping->file_offset;
        uint64_t to = segment.p_offset + segment.p_filesz < end_offset
                          ? segment.p_offset + segment.p_filesz
                          : end_offset;
        bool is_code = segment.p_flags & PF_X;
        if (segment.p_type != PT_LOAD || from >= to || is_code < best_is_code ||
            (is_code == best_is_code && to - from <= best_overlap))
            continue;
        best_overlap = to - from;
        best_is_code = is_code;
        *bias = mapping->start_addr - mapping->file_offset + segment.p_offset - segment.p_vaddr;
    }
    return best_overlap != 0;
}

static struct code_range range_of(const struct mapping *mapping)
{
    const struct origin *origin = mapping->origin;
    struct code_range range = {
        .start_addr = mapping->start_addr,
        .end_addr = mapping->end_addr,
        .bias = origin->is_jit ? 0 : mapping->start_addr - mapping->file_offset,
        .is_jit = origin->is_jit,
        .tag = origin->id,
    };
    if (!origin->binary && !origin->is_jit && text_starts_with(origin->path, "[uprobes"))
        range.uprobe_page = strchr(origin->path, '-') ? UPROBE_PAGE_ENTRY : UPROBE_PAGE_STEPS;
    if (origin->binary && mapping_find_bias(mapping, &range.bias))
        range.binary = origin->binary;
    return range;
}

/* Mappings that overlap are equal. */
static int compare_mappings(const void *left, const void *right)
{
    const struct mapping *a = left, *b = right;
    return (a->start_addr >= b->end_addr) - (a->end_addr <= b->start_addr);
}

static struct mapping *find_overlapping(const struct space *space, const struct mapping *mapping)
{
    struct mapping **node = tfind(mapping, &space->tree, compare_mappings);
    return node ? *node : NULL;
}

struct mapping *space_find(const struct space *space, uint64_t addr)
{
    /* Unwinding asks often, so the rest of the key is not filled in. */
    struct mapping key;
    key.start_addr = addr;
    key.end_addr = addr + 1;
    return addr == UINT64_MAX ? NULL : find_overlapping(space, &key);
}

struct overlap space_overlap(const struct space *space, uint64_t start_addr, uint64_t end_addr)
{
    const struct mapping *found =
        start_addr < end_addr ? find_overlapping(space, &(struct mapping){ start_addr, end_addr })
                              : NULL;
    if (!found)
        return (struct overlap){ 0 };
    uint64_t bytes = MIN(end_addr, found->end_addr) - MAX(start_addr, found->start_addr);
    /* This goes no deeper than the tree does. */
    struct overlap before = space_overlap(space, start_addr, found->start_addr);
    struct overlap after = space_overlap(space, found->end_addr, end_addr);
    return (struct overlap){ before.bytes + bytes + after.bytes,
                             before.writable_bytes + (found->is_writable ? bytes : 0) +
                                 after.writable_bytes };
}

static size_t place_in_list(const struct space *space, uint64_t addr)
{
    return partition_point(i, space->file_ranges.len,
                           space->file_ranges.items[i].start_addr < addr);
}

static void list_range(struct space *space, const struct mapping *mapping)
{
    if (!mapping->range.binary || mapping->trusted_from_ns ||
        space->file_ranges.len >= MAX_FILE_RANGES)
        return;
    size_t place = place_in_list(space, mapping->start_addr);
    vec_reserve(&space->file_ranges, 1);
    struct code_range *range = space->file_ranges.items + place;
    memmove(range + 1, range, (space->file_ranges.len++ - place) * sizeof(*range));
    *range = mapping->range;
}

static void unlist_range(struct space *space, const struct mapping *mapping)
{
    size_t place = place_in_list(space, mapping->start_addr);
    if (place == space->file_ranges.len)
        return;
    struct code_range *range = space->file_ranges.items + place;
    if (range->start_addr == mapping->start_addr)
        memmove(range, range + 1, (--space->file_ranges.len - place) * sizeof(*range));
}

/* Adds its own references. Nothing may be mapped there. */
static struct mapping *insert(struct space *space, struct mapping mapping)
{
    origin_ref(mapping.origin);
    if (mapping.covered)
        origin_ref(mapping.covered);
    mapping.range = range_of(&mapping);
    struct mapping *placed = alloc_copy(&mapping, sizeof(mapping));
    if (!tsearch(placed, &space->tree, compare_mappings))
        alloc_fail();
    space->len++;
    list_range(space, placed);
    return placed;
}

static void detach(struct space *space, const struct mapping *mapping)
{
    tdelete(mapping, &space->tree, compare_mappings);
    space->len--;
    unlist_range(space, mapping);
}

static void release(void *origins, struct mapping *mapping)
{
    origins_unref(origins, mapping->origin);
    origins_unref(origins, mapping->covered);
}

/* Puts back what lies outside `cover`. */
static void keep_ends(struct space *space, const struct mapping *old, const struct mapping *cover)
{
    struct mapping before = *old, after = *old;
    before.end_addr = cover->start_addr;
    after.start_addr = cover->end_addr;
    after.file_offset += cover->end_addr - old->start_addr;
    if (before.start_addr < before.end_addr)
        insert(space, before);
    if (after.start_addr < after.end_addr)
        insert(space, after);
}

static uint64_t base_of(const struct mapping *mapping)
{
    return mapping->start_addr - mapping->file_offset;
}

static bool gives_same_code(const struct mapping *a, const struct mapping *b)
{
    return a->origin == b->origin && (a->origin->is_jit || base_of(a) == base_of(b));
}

static void note_covered(struct mapping *mapping, const struct mapping *old)
{
    if (mapping->covered || mapping->is_checked || !origin_may_be_copy(mapping->origin))
        return;
    if (!origin_may_be_copy(old->origin)) {
        mapping->covered = origin_ref(old->origin);
        mapping->covered_base = base_of(old);
    } else if (old->covered) {
        mapping->covered = origin_ref(old->covered);
        mapping->covered_base = old->covered_base;
    }
}

struct mapping *space_add(struct space *space, struct origins *origins, struct mapping mapping)
{
    if (mapping.covered)
        origin_ref(mapping.covered);
    for (struct mapping *old; (old = find_overlapping(space, &mapping));) {
        mapping.is_contested |= old->is_contested || !gives_same_code(old, &mapping);
        note_covered(&mapping, old);
        detach(space, old);
        keep_ends(space, old, &mapping);
        release(origins, old);
        free(old);
    }
    struct mapping *placed = insert(space, mapping);
    release(origins, &mapping);
    return placed;
}

struct visitor {
    void (*visit)(void *context, struct mapping *mapping);
    void *context;
};

static void visit_node(const void *node, VISIT order, void *context)
{
    const struct visitor *visitor = context;
    if (order == postorder || order == leaf)
        visitor->visit(visitor->context, *(struct mapping *const *)node);
}

static void visit_all(const struct space *space,
                      void (*visit)(void *context, struct mapping *mapping), void *context)
{
    twalk_r(space->tree, visit_node, &(struct visitor){ visit, context });
}

void space_free(struct space *space, struct origins *origins)
{
    visit_all(space, release, origins);
    tdestroy(space->tree, free);
    vec_free(&space->file_ranges);
    *space = (struct space){ 0 };
}

static void add_to_vector(void *vector, struct mapping *mapping)
{
    vec_push((vec_mapping *)vector, mapping);
}

void space_list(const struct space *space, vec_mapping *mappings)
{
    visit_all(space, add_to_vector, mappings);
}

void space_remove(struct space *space, struct origins *origins, struct mapping *mapping)
{
    detach(space, mapping);
    release(origins, mapping);
    free(mapping);
}

void space_trust_from(struct space *space, struct mapping *mapping, int64_t time_ns)
{
    unlist_range(space, mapping);
    mapping->trusted_from_ns = time_ns;
    list_range(space, mapping);
}

static void distrust_if_contested(void *space, struct mapping *mapping)
{
    if (mapping->is_contested)
        space_trust_from(space, mapping, INT64_MAX);
}

void space_distrust_contested(struct space *space)
{
    visit_all(space, distrust_if_contested, space);
}

static const struct code_range *find_range(const void *context, uint64_t addr)
{
    const struct space *space = context;
    const struct mapping *mapping = space_find(space, addr);
    return mapping && mapping->trusted_from_ns <= space->sample_ns ? &mapping->range : NULL;
}

struct code_map space_code_at(struct space *space, int64_t time_ns)
{
    space->sample_ns = time_ns;
    return (struct code_map){ space->file_ranges.items, space->file_ranges.len, find_range, space };
}
