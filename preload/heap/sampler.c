/* Turns candidates into samples, and tells a tracer when each sampled block ends. */
#include "heap/sampler.h"

#include <stdlib.h>

#include "abi/heap_sight.h"
#include "heap/budget.h"
#include "heap/python.h"
#include "heap/shared.h"
#include "heap/sites.h"
#include "linkage.h"

enum {
    CANDIDATE_INTERVAL = 2 << 10,
    MAX_FIXED_INTERVAL = 1 << 30,
    /* A block that is resized by less than such a part keeps its sample, if it does not move. */
    RESIZE_PARTS = 32,
    MIN_KEPT_SIZE = 64 << 10,
    SAMPLES_PER_REMINDER = 64,
};

__thread struct sampler_thread sampler_thread;

/* If it is not 0, every candidate is a sample. */
static uint32_t fixed_interval;
static bool is_bypassed;

static uint32_t read_fixed_interval(void)
{
    const char *text = getenv("HOTWALK_HEAP_INTERVAL") ?: "";
    uint64_t bytes = 0;
    for (; *text >= '0' && *text <= '9' && bytes <= MAX_FIXED_INTERVAL; text++)
        bytes = bytes * 10 + (uint64_t)(*text - '0');
    return *text || bytes > MAX_FIXED_INTERVAL ? 0 : (uint32_t)bytes;
}

/* With their parent's draws, all its children would sample the same block, or all would miss it. */
static void start_child(void)
{
    random_reseed();
    sampler_thread.candidates = (struct strata){ 0 };
    sites_note_fork();
}

__attribute__((constructor)) static void start(void)
{
    fixed_interval = read_fixed_interval();
    sampler_thread.candidates = (struct strata){ 0 };
    linkage_at_fork(NULL, NULL, start_child);
}

static uint64_t candidate_weight(size_t size)
{
    uint32_t interval = fixed_interval ?: CANDIDATE_INTERVAL;
    struct strata *candidates = &sampler_thread.candidates;
    /* A block of two strata or more always comes here, so it can stand for just itself. */
    if (size >= 2 * (size_t)interval) {
        candidates->countdown += (int64_t)size;
        return size;
    }
    return strata_collect(candidates, interval);
}

static bool add_block(const void *pointer, struct block block)
{
    bool is_added = blocks_add((uintptr_t)pointer, block);
    if (is_added)
        sites_note_added(block);
    return is_added;
}

void sampler_note_bypassed(void)
{
    is_bypassed = true;
    probe_blind(HEAP_BLIND_TO_MALLOC);
}

/* Said again and again, since a tracer may come at any time. */
static void tell_blindness(void)
{
    static uint32_t samples;
    if (SHARED_ADD(samples, 1) % SAMPLES_PER_REMINDER == 1)
        probe_blind((is_bypassed ? HEAP_BLIND_TO_MALLOC : 0) |
                    (python_is_out_of_reach() ? HEAP_BLIND_TO_OBJECTS : 0));
}

static void follow(const void *pointer, size_t size, struct block block)
{
    tell_blindness();
    budget_spend();
    if (add_block(pointer, block))
        probe_alloc((uintptr_t)pointer, size, block.weight);
    else
        probe_unfollowed(size, block.weight);
}

static void count_unfollowed(uint16_t site, size_t size)
{
    uint64_t weight = site_sample_unfollowed(site, size);
    if (!weight)
        return;
    budget_spend();
    probe_unfollowed(size, weight);
}

void sampler_consider(const struct allocation *allocation)
{
    size_t size = allocation->size;
    uint64_t weight = candidate_weight(size);
    if (!weight || !probes_are_attached() || python_is_ending())
        return;
    /* The depth of the stack tells most callers of a common wrapper apart. */
    uint64_t place = allocation->outer_caller * 31 + (uintptr_t)allocation * 8191 +
                     python_visit(allocation->direct_caller);
    uint16_t site = site_of(place, size);
    if (!fixed_interval) {
        if (!allocation->is_resized && site_may_skip(site, size) &&
            add_block(allocation->pointer, (struct block){ size, false, site })) {
            count_unfollowed(site, size);
            return;
        }
        weight = site_sample(site, weight);
    }
    if (weight)
        follow(allocation->pointer, size, (struct block){ weight, true, site });
}

void sampler_forget(const void *pointer)
{
    struct block block;
    if (!blocks_remove((uintptr_t)pointer, &block))
        return;
    sites_note_removed(block);
    if (!block.is_followed)
        return;
    if (python_is_ending())
        probe_teardown((uintptr_t)pointer);
    probe_free((uintptr_t)pointer);
}

void sampler_begin_known_resize(struct resizing *resizing, size_t size)
{
    if (!blocks_find((uintptr_t)resizing->pointer, &resizing->block))
        return;
    /* Without this, a buffer that grows by a few bytes at a time would be a sample each time. */
    uint64_t weight = resizing->block.weight, margin = weight / RESIZE_PARTS;
    resizing->is_kept = resizing->block.is_followed && !fixed_interval && size >= MIN_KEPT_SIZE &&
                        size >= weight - margin && size <= weight + margin;
    if (!resizing->is_kept)
        sampler_forget(resizing->pointer);
}

void sampler_end_known_resize(const struct resizing *resizing, const void *pointer, size_t size)
{
    bool has_failed = !pointer && size;
    if (has_failed && !resizing->is_kept && resizing->block.is_followed) {
        follow(resizing->pointer, resizing->block.weight, resizing->block);
    } else if (has_failed || !resizing->is_kept || !sampler_thread.caller) {
        return;
    } else if (pointer == resizing->pointer) {
        sampler_thread.caller = 0;
        count_unfollowed(resizing->block.site, size);
    } else {
        sampler_forget(resizing->pointer);
    }
}
