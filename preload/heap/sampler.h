/*
 * What a wrapper of an allocator calls. Most blocks only count down the thread's bytes. About one
 * for every 2 KiB is a candidate, and heap/sites.h chooses among those.
 */
#pragma once

#include <stddef.h>

#include "heap/blocks.h"
#include "heap/probes.h"
#include "heap/strata.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))
/* In an inlined function, this is the caller of the wrapper. */
#define CALLER ((uintptr_t)__builtin_return_address(0))

struct sampler_thread {
    struct strata candidates;
    /*
     * Of the outermost wrapper, while its block is not counted. One allocator may call another,
     * as `new` calls malloc. The innermost then counts the block, and clears this.
     */
    uintptr_t caller;
};

extern __thread struct sampler_thread sampler_thread __attribute__((visibility("hidden")));

struct allocation {
    void *pointer;
    size_t size;
    uintptr_t outer_caller, direct_caller;
    bool is_resized;
};

/* Another allocator comes before this library. */
void sampler_note_bypassed(void);
void sampler_consider(const struct allocation *allocation);
void sampler_forget(const void *pointer);

/* Call it before the allocator has the block back, and could give it to another thread. */
ALWAYS_INLINE void sampler_on_free(const void *pointer)
{
    if (blocks_may_have(pointer))
        sampler_forget(pointer);
}

/* These two go around the call of an allocator. */
ALWAYS_INLINE void sampler_begin(void)
{
    sampler_thread.caller = sampler_thread.caller ?: CALLER;
}

ALWAYS_INLINE void *sampler_end(void *pointer, size_t size, bool is_resized)
{
    uintptr_t caller = sampler_thread.caller;
    sampler_thread.caller = 0;
    if (!caller || !pointer)
        return pointer;
    /* If the address is still known, its last block was freed in some way that has no wrapper. */
    sampler_on_free(pointer);
    if (__builtin_expect((sampler_thread.candidates.countdown -= (int64_t)size) < 0, 0))
        sampler_consider(&(struct allocation){ pointer, size, caller, CALLER, is_resized });
    return pointer;
}

/* A block that is about to be resized. */
struct resizing {
    const void *pointer;
    struct block block; /* its weight is 0 unless it was known */
    bool is_kept;       /* its sample may stand for the new block too */
};

void sampler_begin_known_resize(struct resizing *resizing, size_t size);
void sampler_end_known_resize(const struct resizing *resizing, const void *pointer, size_t size);

/* Likewise, around a call such as realloc. */
ALWAYS_INLINE struct resizing sampler_begin_resize(const void *pointer, size_t size)
{
    struct resizing resizing = { pointer };
    if (blocks_may_have(pointer))
        sampler_begin_known_resize(&resizing, size);
    sampler_begin();
    return resizing;
}

ALWAYS_INLINE void *sampler_end_resize(const struct resizing *resizing, void *pointer, size_t size)
{
    if (resizing->block.weight)
        sampler_end_known_resize(resizing, pointer, size);
    return sampler_end(pointer, size, true);
}
