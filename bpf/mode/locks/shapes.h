/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Recognises the locks of glibc and musl, and finds their owners. Any futex may have a number that
 * looks like a thread's beside it. So the system call must be the one that the library makes for
 * that lock, and every member must have a value that the library could have given it.
 */
#pragma once

#include "mode/locks/watch.h"

struct glibc_mutex {
    __u32 lock, count, owner, users, kind, spins;
    __u64 robust_links[2];
};

enum {
    GLIBC_MUTEX_TYPE = 0x3,
    GLIBC_MUTEX_RECURSIVE = 0x1,
    GLIBC_MUTEX_ROBUST = 0x10,
    GLIBC_MUTEX_HAS_CEILING = 0x40,
    GLIBC_MUTEX_SHARED = 0x80,
    GLIBC_MUTEX_ELISION = 0x300,
    GLIBC_MUTEX_BELOW_CEILING = 0x7ffff,   /* the bits of `lock` that are no priority */
    GLIBC_MUTEX_INCONSISTENT = 0x7fffffff, /* as the owner, after the previous one has died */
    GLIBC_LOCK_CONTENDED = 2,
};

/* The lock of a FILE. */
struct glibc_stream_lock {
    __u32 lock, count;
    __u64 owner_pthread;
};

struct glibc_rwlock {
    __u32 readers, writers, phase_futex, writers_futex;
    __u64 unused;
    __u32 writer, is_shared;
    __u64 elision, reserved;
    __u32 preference;
};

enum {
    GLIBC_RWLOCK_WRITE_PHASE = 1, /* these two are bits of `readers` */
    GLIBC_RWLOCK_HAS_WRITER = 2,
    GLIBC_RWLOCK_AWAITS_READERS = 2, /* and these are what a waiter expects of its futex */
    GLIBC_RWLOCK_AWAITS_WRITER = 3,
    GLIBC_RWLOCK_LAST_PREFERENCE = 2,
};

struct musl_mutex {
    __u32 type, lock, waiters;
};

enum {
    MUSL_MUTEX_HAS_OWNER = 0x7, /* it is recursive, checks for errors or is robust */
    MUSL_MUTEX_SHARED = 0x80,
};

union lock_bytes {
    __u32 word;
    struct glibc_mutex mutex;
    struct glibc_stream_lock stream;
    struct glibc_rwlock rwlock;
    struct musl_mutex musl;
};

/* A lock, and its owner in one of two forms, or in neither if it shows none. */
struct lock_owner {
    struct lock_watch watch;
    __u64 pthread;
    __u32 tid; /* in the waiter's PID namespace */
    __u32 kind;
};

#define WATCH(addr, owner, type, owner_member, contended_member, bits)     \
    ((struct lock_watch){ addr, owner, bits, offsetof(type, owner_member), \
                          offsetof(type, contended_member) })

/* False for most waits that are not for a lock, without a look at memory. */
static __always_inline bool may_show_owner(const struct futex_call *call)
{
    return futex_inherits_priority(call) || call->value & FUTEX_WAITERS ||
           (call->value & GLIBC_MUTEX_BELOW_CEILING) == GLIBC_LOCK_CONTENDED ||
           call->value == GLIBC_RWLOCK_AWAITS_WRITER;
}

static __always_inline bool is_held_glibc_mutex(const struct futex_call *call,
                                                const struct glibc_mutex *mutex)
{
    const __u32 known = GLIBC_MUTEX_TYPE | GLIBC_MUTEX_ROBUST | GLIBC_MUTEX_HAS_CEILING |
                        GLIBC_MUTEX_SHARED | GLIBC_MUTEX_ELISION;
    __u32 kind = mutex->kind;
    if (kind & ~known || (bool)(kind & GLIBC_MUTEX_SHARED) != call->is_shared || !mutex->users ||
        mutex->users >= MAX_PID)
        return false;
    if (kind & GLIBC_MUTEX_ROBUST)
        return call->value & FUTEX_WAITERS && mutex->robust_links[1] &&
               (mutex->owner == (mutex->lock & FUTEX_TID_MASK) ||
                mutex->owner == GLIBC_MUTEX_INCONSISTENT);
    __u32 state_bits = kind & GLIBC_MUTEX_HAS_CEILING ? GLIBC_MUTEX_BELOW_CEILING : ~0U;
    bool counts =
        (kind & GLIBC_MUTEX_TYPE) == GLIBC_MUTEX_RECURSIVE || kind & GLIBC_MUTEX_HAS_CEILING;
    /* Only a wait with a timeout needs the second command. */
    return (call->value & state_bits) == GLIBC_LOCK_CONTENDED &&
           (call->command == FUTEX_WAIT || call->has_timeout) &&
           (mutex->lock & state_bits) - 1 < GLIBC_LOCK_CONTENDED && (counts || !mutex->count) &&
           !(mutex->robust_links[0] | mutex->robust_links[1]);
}

static __always_inline bool find_glibc_mutex(const struct capture *capture,
                                             const struct futex_call *call, union lock_bytes *bytes,
                                             struct lock_owner *owner)
{
    const struct glibc_mutex *mutex = &bytes->mutex;
    if (call->addr % 8 || read_user(capture, bytes, sizeof(*mutex), call->addr) ||
        !is_held_glibc_mutex(call, mutex))
        return false;
    if (mutex->kind & GLIBC_MUTEX_ROBUST) {
        owner->tid = mutex->lock & FUTEX_TID_MASK;
        owner->watch = WATCH(call->addr, owner->tid, struct glibc_mutex, lock, lock, FUTEX_WAITERS);
    } else {
        owner->tid = mutex->owner;
        owner->watch =
            WATCH(call->addr, owner->tid, struct glibc_mutex, owner, lock, GLIBC_LOCK_CONTENDED);
    }
    return true;
}

static __always_inline bool find_glibc_stream_lock(const struct capture *capture,
                                                   const struct futex_call *call,
                                                   union lock_bytes *bytes,
                                                   struct lock_owner *owner)
{
    const struct glibc_stream_lock *stream = &bytes->stream;
    if (call->addr % 8 || call->command != FUTEX_WAIT || call->is_shared ||
        call->value != GLIBC_LOCK_CONTENDED ||
        read_user(capture, bytes, sizeof(*stream), call->addr) ||
        stream->lock - 1 >= GLIBC_LOCK_CONTENDED || !may_be_user_addr(stream->owner_pthread))
        return false;
    owner->pthread = stream->owner_pthread;
    owner->watch = WATCH(call->addr, owner->pthread, struct glibc_stream_lock, owner_pthread, lock,
                         GLIBC_LOCK_CONTENDED);
    return true;
}

/* Only a writer leaves its name. */
static __always_inline bool find_glibc_rwlock(const struct capture *capture,
                                              const struct futex_call *call,
                                              union lock_bytes *bytes, struct lock_owner *owner)
{
    const struct glibc_rwlock *rwlock = &bytes->rwlock;
    /* The two futexes share 8 aligned bytes. */
    __u64 addr = (call->addr & ~7ULL) - offsetof(struct glibc_rwlock, phase_futex);
    if (call->command != FUTEX_WAIT_BITSET ||
        (call->value != GLIBC_RWLOCK_AWAITS_WRITER && call->value != GLIBC_RWLOCK_AWAITS_READERS) ||
        read_user(capture, bytes, sizeof(*rwlock), addr))
        return false;
    if (rwlock->unused | rwlock->reserved || rwlock->is_shared != call->is_shared ||
        rwlock->preference > GLIBC_RWLOCK_LAST_PREFERENCE ||
        (rwlock->phase_futex | rwlock->writers_futex) > GLIBC_RWLOCK_AWAITS_WRITER ||
        !(rwlock->readers & GLIBC_RWLOCK_HAS_WRITER))
        return false;
    owner->tid = rwlock->readers & GLIBC_RWLOCK_WRITE_PHASE ? rwlock->writer : 0;
    owner->watch =
        WATCH(addr, owner->tid, struct glibc_rwlock, writer, readers, GLIBC_RWLOCK_WRITE_PHASE);
    return true;
}

/* A mutex of the default type holds EBUSY where the others have their owner. */
static __always_inline bool find_musl_mutex(const struct capture *capture,
                                            const struct futex_call *call, union lock_bytes *bytes,
                                            struct lock_owner *owner)
{
    const struct musl_mutex *mutex = &bytes->musl;
    __u64 addr = call->addr - offsetof(struct musl_mutex, lock);
    if (addr % 8 || call->command != FUTEX_WAIT || !(call->value & FUTEX_WAITERS) ||
        read_user(capture, bytes, sizeof(*mutex), addr) ||
        mutex->type & ~(MUSL_MUTEX_HAS_OWNER | MUSL_MUTEX_SHARED) ||
        (bool)(mutex->type & MUSL_MUTEX_SHARED) != call->is_shared || mutex->waiters - 1 >= MAX_PID)
        return false;
    owner->tid = mutex->type & MUSL_MUTEX_HAS_OWNER ? mutex->lock & FUTEX_TID_MASK : 0;
    /* The lock's own flag is cleared with each new owner, but the count of waiters stays. */
    owner->watch = WATCH(addr, owner->tid, struct musl_mutex, lock, waiters, ~0U);
    return true;
}

/* `owner` starts as a LOCK_FUTEX at the call's address. */
static __always_inline void find_lock_owner(const struct capture *capture,
                                            const struct futex_call *call, union lock_bytes *bytes,
                                            struct lock_owner *owner)
{
    if (futex_inherits_priority(call)) {
        owner->kind = LOCK_OF_KERNEL;
        if (!read_user(capture, bytes, sizeof(bytes->word), call->addr))
            owner->tid = bytes->word & FUTEX_TID_MASK;
        owner->watch = WATCH(call->addr, owner->tid, union lock_bytes, word, word, FUTEX_WAITERS);
    } else if (find_glibc_mutex(capture, call, bytes, owner) ||
               find_glibc_rwlock(capture, call, bytes, owner) ||
               find_musl_mutex(capture, call, bytes, owner) ||
               find_glibc_stream_lock(capture, call, bytes, owner)) {
        owner->kind = LOCK_OF_LIBC;
    }
}
