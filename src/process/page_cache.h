/*
 * Reads many small objects of a living target with few system calls, by keeping whole pages. A read
 * that fails gives zeros.
 */
#pragma once

#include "base/map.h"
#include "base/vec.h"

enum {
    PAGE_CACHE_PAGE_SIZE = 4096,
};

struct cached_page;

/* Zeroed at first, but for its source. */
struct page_cache {
    bool (*fetch)(void *source, uint64_t addr, void *page);
    void *source;

    uint64_t work_left; /* a read takes 1, and a fetch far more; at 0 all reads fail */
    uint32_t generation, oldest_usable;
    struct map by_addr;
    VEC(struct cached_page *) pages;
    struct cached_page *last;
};

void page_cache_free(struct page_cache *cache);
/* Forgets all pages, and allows so much work. */
void page_cache_begin(struct page_cache *cache, uint64_t work);
/* From now on a read sees the memory as it is now, or later. */
void page_cache_refresh(struct page_cache *cache);
/* Undoes that: any page since page_cache_begin will do. */
void page_cache_relax(struct page_cache *cache);

bool page_cache_read(struct page_cache *cache, uint64_t addr, void *bytes, size_t size);

static inline uint64_t page_cache_word(struct page_cache *cache, uint64_t addr)
{
    uint64_t word;
    page_cache_read(cache, addr, &word, sizeof(word));
    return word;
}
