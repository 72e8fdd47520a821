/* Each page has the generation in which it was fetched. */
#include "process/page_cache.h"

#include <sys/param.h>

#include "base/alloc.h"

enum {
    MAX_PAGES = 8192,
    FETCH_WORK = 128,
    LOWEST_ADDR = 0x10000,
};

struct cached_page {
    uint64_t addr;
    uint32_t generation;
    bool is_present;
    uint8_t bytes[PAGE_CACHE_PAGE_SIZE];
};

void page_cache_free(struct page_cache *cache)
{
    vec_for_each(page, &cache->pages)
        free(*page);
    vec_free(&cache->pages);
    map_free(&cache->by_addr);
    cache->last = NULL;
}

void page_cache_begin(struct page_cache *cache, uint64_t work)
{
    map_free(&cache->by_addr);
    cache->last = NULL;
    cache->work_left = work;
    cache->generation = cache->oldest_usable = 0;
}

void page_cache_refresh(struct page_cache *cache)
{
    cache->oldest_usable = ++cache->generation;
}

void page_cache_relax(struct page_cache *cache)
{
    cache->oldest_usable = 0;
}

static bool spend(struct page_cache *cache, uint64_t work)
{
    cache->work_left -= MIN(work, cache->work_left);
    return cache->work_left;
}

static struct cached_page *add_page(struct page_cache *cache, uint64_t addr)
{
    if (cache->by_addr.len == MAX_PAGES)
        map_free(&cache->by_addr);
    if (cache->by_addr.len == cache->pages.len)
        vec_push(&cache->pages, alloc_one(struct cached_page));
    struct cached_page *page = cache->pages.items[cache->by_addr.len];
    map_insert(&cache->by_addr, addr, NULL)->pointer = page;
    page->addr = addr;
    return page;
}

static const struct cached_page *find_page(struct page_cache *cache, uint64_t addr)
{
    struct cached_page *page =
        cache->last && cache->last->addr == addr ? cache->last : map_pointer(&cache->by_addr, addr);
    if (!page || page->generation < cache->oldest_usable) {
        page = page ?: add_page(cache, addr);
        page->generation = cache->generation;
        page->is_present =
            spend(cache, FETCH_WORK) && cache->fetch(cache->source, addr, page->bytes);
    }
    return cache->last = page;
}

bool page_cache_read(struct page_cache *cache, uint64_t addr, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t offset = (addr + done) % PAGE_CACHE_PAGE_SIZE;
        size_t count = MIN(size - done, PAGE_CACHE_PAGE_SIZE - offset);
        const struct cached_page *page = spend(cache, 1 + count / 64) && addr >= LOWEST_ADDR
                                             ? find_page(cache, addr + done - offset)
                                             : NULL;
        if (!page || !page->is_present) {
            memset(bytes, 0, size);
            return false;
        }
        memcpy((char *)bytes + done, page->bytes + offset, count);
        done += count;
    }
    return true;
}
