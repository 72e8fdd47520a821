/* A search reads a few bytes from each page of a file's code. */
#include "process/file_code.h"

#include <gelf.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/scope.h"

enum {
    MIN_DISTINCT_BYTES = 8, /* fewer are padding, which proves nothing */
    MAX_SOURCE_RATIO = 64,  /* of a searched segment's size to the copy's, to bound the cost */
};

static bool is_padding(const uint8_t *bytes, size_t size)
{
    bool seen[UINT8_MAX + 1] = { 0 };
    size_t distinct = 0;
    for (size_t i = 0; i < size && distinct < MIN_DISTINCT_BYTES; i++) {
        distinct += !seen[bytes[i]];
        seen[bytes[i]] = true;
    }
    return distinct < MIN_DISTINCT_BYTES;
}

/* Breakpoints, probes and relocations change a few bytes of what is still the file's code. */
enum likeness file_code_compare(const struct binary *binary, uint64_t vaddr, const uint8_t *bytes,
                                size_t size)
{
    struct cursor file = binary_bytes_at(binary, vaddr);
    size = MIN(size, file.left);
    if (!size)
        return LIKENESS_OTHER;
    size_t differences = 0;
    for (size_t i = 0; i < size; i++)
        differences += bytes[i] != file.next[i];
    if (differences > size / 2)
        return LIKENESS_OTHER;
    return differences <= size / 16 && !is_padding(bytes, size) ? LIKENESS_SAME : LIKENESS_UNKNOWN;
}

struct search {
    const struct mapping *memory;
    uint64_t addr;
    struct cursor bytes;
    size_t matches;
    struct origin *file;
    uint64_t bias;
};

static void search_segment(struct search *search, struct origin *file, const GElf_Phdr *segment)
{
    uint64_t size = search->memory->end_addr - search->memory->start_addr;
    const uint64_t page_size = (uint64_t)getpagesize();
    uint64_t first = segment->p_vaddr / page_size * page_size;
    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) ||
        segment->p_filesz / MAX_SOURCE_RATIO > size ||
        segment->p_filesz > binary_bytes(file->binary).left)
        return;
    uint64_t length = roundup(segment->p_vaddr - first + segment->p_filesz, page_size);
    for (uint64_t offset = 0; offset + size <= length; offset += page_size) {
        uint64_t bias = search->memory->start_addr - (first + offset);
        struct cursor code = binary_bytes_at(file->binary, search->addr - bias);
        if (code.left < search->bytes.left ||
            memcmp(code.next, search->bytes.next, search->bytes.left) != 0)
            continue;
        search->matches += file != search->file || bias != search->bias;
        search->file = file;
        search->bias = bias;
    }
}

struct origin *file_code_find_source(const struct space *space, const struct mapping *memory,
                                     uint64_t addr, struct cursor bytes, uint64_t *bias)
{
    if (is_padding(bytes.next, bytes.left))
        return NULL;
    struct search search = { memory, addr, bytes };
    AUTO(vec_release) vec_mapping mappings = { 0 };
    AUTO(map_free) struct map searched = { 0 };
    space_list(space, &mappings);
    vec_for_each(mapping, &mappings) {
        struct origin *file = (*mapping)->origin;
        bool is_new = false;
        if (!origin_may_be_copy(file))
            map_insert(&searched, file->id, &is_new);
        GElf_Phdr segment;
        for (int i = 0; is_new && gelf_getphdr(binary_elf(file->binary), i, &segment); i++)
            search_segment(&search, file, &segment);
    }
    *bias = search.bias;
    return search.matches == 1 ? search.file : NULL;
}
