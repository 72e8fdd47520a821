/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * A pass cannot copy the stack of a holder that runs, and the holder's next tick may come long
 * after it has let go. So the pass leaves a watch on the lock, and each tick says whether it holds.
 */
#pragma once

#include "futex.h"

#include "abi/locks.h"

enum {
    WATCHED_THREADS = 512,
    WATCHES_PER_THREAD = 4,
};

/* Each offset is of 32 bits within the lock. */
struct lock_watch {
    __u64 addr;
    __u32 owner;          /* what the lock has there while this thread holds it */
    __u32 contended_bits; /* one of them is set while others wait */
    __u32 owner_offset, contended_offset;
};

struct thread_watches {
    __u32 kernel_tid, count;
    struct lock_watch watches[WATCHES_PER_THREAD];
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, WATCHED_THREADS);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct thread_watches));
} lock_watches SEC(".maps");

/* They may be those of another thread that shares the slot. */
static __always_inline struct thread_watches *watches_of(__u32 kernel_tid)
{
    __u32 slot = kernel_tid % WATCHED_THREADS;
    return bpf_map_lookup_elem(&lock_watches, &slot);
}

#ifdef CAPTURE_OTHER_TASK

static __always_inline void watch_lock(__u32 kernel_tid, const struct lock_watch *watch)
{
    struct thread_watches *thread = watches_of(kernel_tid);
    if (!thread)
        return;
    if (thread->kernel_tid != kernel_tid)
        *thread = (struct thread_watches){ kernel_tid };
#pragma unroll
    for (int i = 0; i < WATCHES_PER_THREAD; i++) {
        if (thread->watches[i].addr == watch->addr) {
            thread->watches[i] = *watch;
            return;
        }
    }
    thread->watches[thread->count++ % WATCHES_PER_THREAD] = *watch;
}

#else

/* Global, so that the verifier walks it once. */
__noinline int send_lock_if_held(__u32 kernel_tid, __u32 index, __u32 tid, __u64 time_ns)
{
    const struct thread_watches *thread = watches_of(kernel_tid);
    if (!thread)
        return 0;
    const struct lock_watch *watch = &thread->watches[index % WATCHES_PER_THREAD];
    const char *lock = (const char *)watch->addr;
    __u32 owner = 0, state = 0;
    if (!lock || bpf_probe_read_user(&owner, sizeof(owner), lock + watch->owner_offset) ||
        (owner ^ watch->owner) & FUTEX_TID_MASK ||
        bpf_probe_read_user(&state, sizeof(state), lock + watch->contended_offset) ||
        !(state & watch->contended_bits))
        return 0;
    struct lock_piece piece;
    __builtin_memset(&piece, 0, sizeof(piece));
    piece.header = (struct record_header){ .type = RECORD_LOCK_PIECE, .time_ns = time_ns };
    piece.tid = tid;
    piece.news = LOCK_HELD;
    piece.held_addr = (__u64)lock;
    ring_send(&piece, sizeof(piece), WAKE_NEVER);
    return 0;
}

/* For a tick of the current task. */
static __always_inline void send_held_locks(const struct sample_record *sample, __u32 kernel_tid)
{
    const struct thread_watches *thread = watches_of(kernel_tid);
    if (!thread || thread->kernel_tid != kernel_tid)
        return;
#pragma unroll
    for (int i = 0; i < WATCHES_PER_THREAD; i++)
        send_lock_if_held(kernel_tid, i, sample->id.tid, sample->header.time_ns);
}

#endif
