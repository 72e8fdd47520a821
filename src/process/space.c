/* Keeps mappings in order, and turns them into the unwinder's ranges. */
#include "process/space.h"

#include <gelf.h>

enum {
    MAX_MAPPINGS = 1 << 16, /* the kernel's usual limit for one process */
};

static size_t first_ending_after(const struct space *space, uint64_t addr)
{
    size_t low = 0, high = space->mappings.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (space->mappings.items[middle].end_addr <= addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool gives_same_code(const struct mapping *a, const struct mapping *b)
{
    return a->origin == b->origin &&
           (a->origin->is_jit || a->start_addr - a->file_offset == b->start_addr - b->file_offset);
}

static void splice(struct space *space, size_t first, size_t last, const struct mapping *pieces,
                   size_t count)
{
    size_t after = space->mappings.len - last;
    vec_reserve(&space->mappings, count);
    struct mapping *items = space->mappings.items;
    memmove(items + first + count, items + last, after * sizeof(*items));
    memcpy(items + first, pieces, count * sizeof(*items));
    space->mappings.len = first + count + after;
}

struct mapping *space_add(struct space *space, struct origins *origins, struct mapping mapping)
{
    /* Only mappings that were unmapped long ago can make this many. Losing all is safe, if costly.
     */
    if (space->mappings.len >= MAX_MAPPINGS)
        space_free(space, origins);
    const struct mapping *items = space->mappings.items;
    size_t first = first_ending_after(space, mapping.start_addr), last = first;
    for (; last < space->mappings.len && items[last].start_addr < mapping.end_addr; last++)
        mapping.is_contested |=
            items[last].is_contested || !gives_same_code(&items[last], &mapping);

    struct mapping pieces[3];
    size_t count = 0;
    if (first < last && items[first].start_addr < mapping.start_addr) {
        pieces[count] = items[first];
        pieces[count].end_addr = mapping.start_addr;
        origin_ref(pieces[count++].origin);
    }
    size_t place = first + count;
    pieces[count++] = mapping;
    if (first < last && items[last - 1].end_addr > mapping.end_addr) {
        pieces[count] = items[last - 1];
        pieces[count].file_offset += mapping.end_addr - pieces[count].start_addr;
        pieces[count].start_addr = mapping.end_addr;
        origin_ref(pieces[count++].origin);
    }
    for (size_t i = first; i < last; i++)
        origins_unref(origins, items[i].origin);
    splice(space, first, last, pieces, count);
    space->ranges_until_ns = 0;
    return &space->mappings.items[place];
}

void space_copy(struct space *to, const struct space *from)
{
    vec_append(&to->mappings, from->mappings.items, from->mappings.len);
    vec_for_each(mapping, &to->mappings)
        origin_ref(mapping->origin);
}

void space_free(struct space *space, struct origins *origins)
{
    vec_for_each(mapping, &space->mappings)
        origins_unref(origins, mapping->origin);
    vec_free(&space->mappings);
    vec_free(&space->ranges);
    space->ranges_until_ns = 0;
}

void space_distrust_contested(struct space *space)
{
    vec_for_each(mapping, &space->mappings)
        if (mapping->is_contested)
            mapping->trusted_from_ns = INT64_MAX;
    space->ranges_until_ns = 0;
}

/* Segments can share a page of the file, as lld's do, so an executable one is preferred. */
static bool find_bias(const struct mapping *mapping, uint64_t *bias)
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
    if (origin->binary && find_bias(mapping, &range.bias))
        range.binary = origin->binary;
    return range;
}

struct code_map space_code_at(struct space *space, int64_t time_ns)
{
    if (time_ns >= space->ranges_until_ns) {
        space->ranges.len = 0;
        space->ranges_until_ns = INT64_MAX;
        vec_for_each(mapping, &space->mappings) {
            if (mapping->trusted_from_ns <= time_ns)
                vec_push(&space->ranges, range_of(mapping));
            else if (mapping->trusted_from_ns < space->ranges_until_ns)
                space->ranges_until_ns = mapping->trusted_from_ns;
        }
    }
    return (struct code_map){ space->ranges.items, space->ranges.len };
}
