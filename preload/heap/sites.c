/*
 * A site's interval depends only on what it did before, so the estimates have no bias. It is short
 * where blocks stay, and long where they get freed.
 */
#include "heap/sites.h"

#include <sys/param.h>

#include "heap/budget.h"
#include "heap/shared.h"
#include "heap/strata.h"

enum {
    SITE_BITS = 13,
    MAX_PROBED_SITES = 8,

    MIN_INTERVAL = 16 << 10,
    MAX_CHURN_INTERVAL = 512 << 10, /* in a small heap; it bounds the error of one sample */
    MAX_INTERVAL = 1 << 30,
    /* As a heap grows, an interval grows to these parts of it. */
    PARTS_OF_SITE = 256,
    PARTS_OF_HEAP = 1024,
    FEWEST_PARTS_OF_SITE = 32,
    FREES_PER_STEP = 8,       /* of samples, before the interval has grown by much */
    PROTECTED_RATIO_BITS = 3, /* a site that keeps one byte in 8 has the shortest interval */

    MIN_SKIPPED_SIZE = 8 << 10,
    MAX_SKIPPED_SIZE = 4 << 20,
    MAX_SKIPPED_IN_SITE = 256 << 10, /* unless it is one block */
    MAX_SKIPPED_IN_HEAP = 8 << 20,
    FREES_BEFORE_SKIPPING = 64,
    PEAK_PARTS = 32,         /* skipped blocks may hide one such part of the peak */
    BLOCKS_AT_PEAK = 64,     /* if they would hide more, the next so many are not skipped */
    REPORTS_OF_SKIPPED = 64, /* each time that their sum doubles, roughly */
    MAX_SKIPPED_PER_REPORT = 4096,
};

/* All in bytes, as estimated from the samples, but for `tag`, `frees` and `generation`. */
struct site {
    struct strata strata;
    uint32_t tag;        /* from its hash; 0 while it is unused */
    uint16_t frees;      /* up to FREES_BEFORE_SKIPPING */
    uint16_t generation; /* in which `strata` was drawn */
    int64_t live, freed;
    int64_t skipped; /* and not yet freed */
    int64_t unfollowed, until_report;
};

static struct site sites[1 << SITE_BITS] __attribute__((aligned(64)));

static struct {
    int64_t live, peak, skipped;
    int64_t blocks_to_follow;
} heap;

static uint16_t generation;

void sites_note_fork(void)
{
    generation++;
}

static int log2_of(uint64_t number)
{
    return 63 - __builtin_clzll(number | 1);
}

uint16_t site_of(uint64_t place, size_t size)
{
    /* Four classes for each doubling. */
    int shift = MAX(0, log2_of(size) - 2);
    uint64_t size_class = (uint64_t)shift * 4 + (size >> shift);
    uint64_t hash = (place + (size_class << 48)) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xbf58476d1ce4e5b9);
    uint32_t first = (uint32_t)(hash >> (64 - SITE_BITS)), tag = (uint32_t)(hash >> 16) | 1;
    for (uint32_t i = 0; i < MAX_PROBED_SITES; i++) {
        uint16_t number = (first + i) % (1 << SITE_BITS);
        uint32_t found = SHARED_GET(sites[number].tag);
        if (!found)
            found = __sync_val_compare_and_swap(&sites[number].tag, 0, tag) ?: tag;
        if (found == tag)
            return number;
    }
    return (uint16_t)first;
}

static int64_t interval_for_churn(int64_t live, int64_t freed, uint32_t last)
{
    int ratio_bits = log2_of((uint64_t)freed) - log2_of((uint64_t)(live + last));
    /* For a given number of samples, the root of freed to live bytes gives the least variance. */
    int doublings = ratio_bits / 2 + budget_pressure();
    /* A site that leaks some of its blocks is not to pay for the churn of others. */
    if (live >= 2 * (int64_t)last)
        doublings = MIN(doublings, ratio_bits - PROTECTED_RATIO_BITS);
    int64_t interval = (int64_t)MIN_INTERVAL << MAX(0, MIN(doublings, 16));
    return MAX(MIN_INTERVAL, MIN(interval, freed / FREES_PER_STEP));
}

static uint32_t choose_interval(const struct site *site, uint32_t last)
{
    int64_t live = SHARED_GET(site->live), part_of_heap = SHARED_GET(heap.live) / PARTS_OF_HEAP;
    int64_t for_size = MAX(live / PARTS_OF_SITE, MIN(part_of_heap, live / FEWEST_PARTS_OF_SITE));
    int64_t for_churn = interval_for_churn(live, SHARED_GET(site->freed), last);
    for_churn = MIN(for_churn, MAX(MAX_CHURN_INTERVAL, part_of_heap));
    return (uint32_t)MIN(MAX(for_size, for_churn), MAX_INTERVAL);
}

uint64_t site_sample(uint16_t number, uint64_t weight)
{
    struct site *site = &sites[number];
    /* Two threads seldom share a site, as its number depends on the stack pointer. */
    struct strata strata = { SHARED_GET(site->strata.countdown), SHARED_GET(site->strata.length),
                             SHARED_GET(site->strata.rest) };
    if (SHARED_GET(site->generation) != generation) {
        SHARED_SET(site->generation, generation);
        strata = (struct strata){ 0 };
    }
    if (weight >= MAX(strata.length, MIN_INTERVAL)) {
        /* It stands for itself. A new stratum lets the interval catch up with a site of such
         * blocks. */
        uint32_t interval = choose_interval(site, strata.length);
        if (interval > strata.length) {
            strata = (struct strata){ 0 };
            strata_begin_next(&strata, interval);
        }
    } else {
        strata.countdown -= (int64_t)weight;
        weight = strata.countdown < 0
                     ? strata_collect(&strata, choose_interval(site, strata.length))
                     : 0;
    }
    SHARED_SET(site->strata.countdown, strata.countdown);
    SHARED_SET(site->strata.length, strata.length);
    SHARED_SET(site->strata.rest, strata.rest);
    return weight;
}

bool site_may_skip(uint16_t number, size_t size)
{
    const struct site *site = &sites[number];
    if (size < MIN_SKIPPED_SIZE || size > MAX_SKIPPED_SIZE || budget_pressure() <= 0 ||
        SHARED_GET(site->frees) < FREES_BEFORE_SKIPPING)
        return false;
    int64_t in_site = SHARED_GET(site->skipped), in_heap = SHARED_GET(heap.skipped) + (int64_t)size;
    if ((in_site && in_site + (int64_t)size > MAX_SKIPPED_IN_SITE) || in_heap > MAX_SKIPPED_IN_HEAP)
        return false;
    int64_t peak = SHARED_GET(heap.peak);
    if (SHARED_GET(heap.live) + in_heap > peak + peak / PEAK_PARTS)
        SHARED_SET(heap.blocks_to_follow, BLOCKS_AT_PEAK);
    return SHARED_GET(heap.blocks_to_follow) <= 0 || SHARED_ADD(heap.blocks_to_follow, -1) < 0;
}

uint64_t site_sample_unfollowed(uint16_t number, size_t size)
{
    struct site *site = &sites[number];
    SHARED_ADD(site->unfollowed, (int64_t)size);
    if (SHARED_ADD(site->until_report, -(int64_t)size) >= 0)
        return 0;
    int64_t weight = __atomic_exchange_n(&site->unfollowed, 0, __ATOMIC_RELAXED);
    /* The number of blocks is drawn, so that a loop's period cannot favour one of its stacks. */
    int64_t blocks = SHARED_ADD(site->freed, weight) / (int64_t)size / REPORTS_OF_SKIPPED;
    blocks = random_below((uint32_t)MIN(blocks, MAX_SKIPPED_PER_REPORT) + 1);
    SHARED_SET(site->until_report, blocks * (int64_t)size);
    return (uint64_t)weight;
}

void sites_note_added(struct block block)
{
    struct site *site = &sites[block.site];
    int64_t weight = block.weight;
    if (!block.is_followed) {
        SHARED_ADD(site->skipped, weight);
        SHARED_ADD(heap.skipped, weight);
        return;
    }
    SHARED_ADD(site->live, weight);
    int64_t live = SHARED_ADD(heap.live, weight);
    if (live > SHARED_GET(heap.peak))
        SHARED_SET(heap.peak, live);
}

void sites_note_removed(struct block block)
{
    struct site *site = &sites[block.site];
    int64_t weight = block.weight;
    if (!block.is_followed) {
        SHARED_ADD(site->skipped, -weight);
        SHARED_ADD(heap.skipped, -weight);
        return;
    }
    SHARED_ADD(site->live, -weight);
    SHARED_ADD(heap.live, -weight);
    SHARED_ADD(site->freed, weight);
    if (SHARED_GET(site->frees) < FREES_BEFORE_SKIPPING)
        SHARED_ADD(site->frees, 1);
}
