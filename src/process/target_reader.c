/* One page cache serves all processes: the top bits of its addresses say whose page it is. */
#include "process/target_reader.h"

#include <sys/param.h>

#include "arch_abi.h"
#include "base/clock.h"

/* Reading earns half of the time that passes, and can save up two fifths of what a ring holds. */
#define MAX_CREDIT_NS (200 * NS_PER_MS)
#define SHORTEST_PAUSE_NS (5 * NS_PER_MS)
#define MAX_SLOW_READ_NS (100 * NS_PER_MS)

enum {
    MAX_MEMORIES_IN_ROUND = 1 << 16,
    WORK_PER_ROUND = 1 << 24,
    PAUSES_PER_QUIET_TIME = 16,
};

#define ADDR_LIMIT (UINT64_C(1) << USER_ADDRESS_BITS)

void target_reader_free(struct target_reader *reader)
{
    page_cache_free(&reader->pages);
    map_free(&reader->failures);
}

static enum read_failure failure_of(int reason)
{
    switch (reason) {
    case ESRCH:
        return READ_ENDED;
    case EACCES:
    case EPERM:
        return READ_FORBIDDEN;
    case EFAULT:
        return READ_UNMAPPED;
    default:
        return READ_LATER;
    }
}

static bool is_final(enum read_failure failure)
{
    return failure == READ_ENDED || failure == READ_FORBIDDEN;
}

static enum read_failure read_page(struct target_reader *reader, uint64_t addr, void *page)
{
    struct target_memory *memory = reader->current;
    if (is_final(memory->failure))
        return memory->failure;
    if (reader->credit_ns <= 0)
        return READ_LATER;
    int64_t before_ns = clock_monotonic_ns();
    if (!memory->memory)
        memory->memory = memory_open(&memory->owner);
    bool is_read = memory->memory && memory_read_page(memory->memory, addr, page,
                                                      MIN(reader->credit_ns, MAX_SLOW_READ_NS));
    enum read_failure failure = is_read ? READ_NO_FAILURE : failure_of(errno);
    reader->credit_ns -= clock_monotonic_ns() - before_ns;
    return failure;
}

static bool fetch(void *source, uint64_t key, void *page)
{
    struct target_reader *reader = source;
    enum read_failure failure = read_page(reader, key % ADDR_LIMIT, page);
    if (failure)
        map_insert(&reader->failures, key, NULL)->value = failure;
    return !failure;
}

void target_reader_begin_round(struct target_reader *reader, int64_t now_ns)
{
    int64_t earned_ns = reader->round ? MAX(0, now_ns - reader->round_ns) / 2 : MAX_CREDIT_NS;
    reader->credit_ns = MIN(MAX_CREDIT_NS, reader->credit_ns + earned_ns);
    reader->round++;
    reader->round_ns = now_ns;
    /* The pages' memory is kept only while it is in use. */
    if (!reader->memories_in_round)
        page_cache_free(&reader->pages);
    reader->memories_in_round = 0;
    map_free(&reader->failures);
    reader->pages.fetch = fetch;
    reader->pages.source = reader;
    page_cache_begin(&reader->pages, WORK_PER_ROUND);
}

static bool fail(struct target_memory *memory, enum read_failure failure, void *bytes, size_t size)
{
    if (!is_final(memory->failure))
        memory->failure = failure;
    memset(bytes, 0, size);
    return false;
}

static enum read_failure first_failure(const struct target_reader *reader, uint64_t key,
                                       size_t size)
{
    for (uint64_t page = key - key % PAGE_CACHE_PAGE_SIZE; page < key + size;
         page += PAGE_CACHE_PAGE_SIZE) {
        const struct map_entry *known = map_find(&reader->failures, page);
        if (known)
            return (enum read_failure)known->value;
    }
    return READ_LATER;
}

bool target_read(struct target_reader *reader, struct target_memory *memory, uint64_t addr,
                 void *bytes, size_t size)
{
    if (addr >= ADDR_LIMIT || size > ADDR_LIMIT - addr)
        return fail(memory, READ_UNMAPPED, bytes, size);
    if (memory->round != reader->round) {
        memory->round = reader->round;
        memory->number_in_round = ++reader->memories_in_round;
    }
    if (!reader->round || memory->number_in_round >= MAX_MEMORIES_IN_ROUND)
        return fail(memory, READ_LATER, bytes, size);
    reader->current = memory;
    uint64_t key = memory->number_in_round << USER_ADDRESS_BITS | addr;
    return page_cache_read(&reader->pages, key, bytes, size) ||
           fail(memory, first_failure(reader, key, size), bytes, size);
}

void target_memory_close(struct target_memory *memory)
{
    memory_free(take_pointer(memory->memory));
    if (!is_final(memory->failure))
        memory->failure = READ_ENDED;
}

void target_reader_hurry(struct target_reader *reader)
{
    reader->news_ns = reader->round_ns ?: clock_monotonic_ns();
}

int64_t target_reader_pause_ns(const struct target_reader *reader)
{
    if (!reader->news_ns)
        return INT64_MAX;
    return MAX(SHORTEST_PAUSE_NS, (reader->round_ns - reader->news_ns) / PAUSES_PER_QUIET_TIME);
}
