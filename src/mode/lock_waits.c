/*
 * Keeps each waiter's time back until the next look at it. By then the pass that saw the wait has
 * also seen the holder, and a wait that is over has named its waker.
 */
#include "mode/lock_waits.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "profile/label_key.h"
#include "profile/notices.h"

enum {
    /* Past these, further locks and holders are one, so that memory stays bounded. */
    MAX_NAMED_LOCKS = 16384,
    MAX_CONTEXTS = 131072,
    MAX_DEADLOCK_THREADS = 32,
};

/* Of CPU time for one profile, after which locks go by address. Each search visits every file. */
#define NAMING_BUDGET_NS (2 * NS_PER_SECOND)

static const char other[] = "[other]";

struct charge {
    struct lock_sighting sighting;
    struct tally_entry entry;
    int64_t ns;
};

struct waiter {
    struct lock_sighting last;      /* as of the last look with stacks */
    struct lock_sighting announced; /* for the look of that time */
    struct other_thread self;
    uint64_t run_ns;
    bool sleeps;
    struct lock_wake wakes[2]; /* the newest first */
    VEC(struct charge) charges;
    char *deadlock; /* the notice on one that it is in, or NULL */
};

void lock_waits_on_piece(struct lock_waits *waits, struct ring_record record)
{
    const struct lock_piece *piece = (const void *)record.header;
    if (record.size != sizeof(*piece))
        return;
    int64_t time_ns = (int64_t)piece->header.time_ns;
    if (piece->news == LOCK_HELD) {
        blocking_note_held(&waits->blocking, piece->tid, piece->held_addr, time_ns);
        return;
    }
    struct map_entry *entry = map_insert(&waits->waiters, piece->tid, NULL);
    struct waiter *waiter = entry->pointer = entry->pointer ?: alloc_one(struct waiter);
    if (piece->news == LOCK_AWAITED) {
        waiter->announced = (struct lock_sighting){ piece->wait, time_ns, NULL, piece->tid };
    } else if (piece->wake.sleep_count != waiter->wakes[0].sleep_count) {
        waiter->wakes[1] = waiter->wakes[0];
        waiter->wakes[0] = piece->wake;
    }
}

static const char *name_lock(struct lock_waits *waits, const struct process_id *process,
                             const struct lock_wait *wait)
{
    const struct mode_host *host = waits->host;
    if (wait->kind == LOCK_OF_RUNTIME)
        return tally_add_text(host->tally, wait->name, strnlen(wait->name, sizeof(wait->name)));
    uint64_t key =
        hash_u64(hash_u64(process->start_ns + process->pid) + process->exec_count) ^ wait->addr;
    const char *known = map_pointer(&waits->names, key);
    if (known || waits->names.len >= MAX_NAMED_LOCKS)
        return known ?: other;
    AUTO(buffer_free) struct buffer name = { 0 };
    if (host->name_variable && waits->naming_ns < NAMING_BUDGET_NS) {
        int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        host->name_variable(host->context, process->pid, wait->addr, &name);
        waits->naming_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    }
    if (!name.len)
        buffer_printf(&name, "0x%" PRIx64, (uint64_t)wait->addr);
    known = tally_add_text(host->tally, name.items, name.len);
    map_insert(&waits->names, key, NULL)->pointer = (char *)known;
    return known;
}

/* The thread that `waiter` waits for, if that has not run since and waits itself; or NULL. */
static struct waiter *stuck_holder(const struct lock_waits *waits, const struct waiter *waiter)
{
    const struct lock_wait *wait = &waiter->last.wait;
    /* A runtime's lock may time out only to be tried again. */
    if (!waiter->sleeps || !wait->holder.tid ||
        (wait->has_timeout && wait->kind != LOCK_OF_RUNTIME))
        return NULL;
    struct waiter *holder = map_pointer(&waits->waiters, wait->holder.tid);
    return holder && !wait->holder_runs && holder->run_ns == wait->holder_run_ns ? holder : NULL;
}

static void add_thread(struct lock_waits *waits, const struct other_thread *thread,
                       struct buffer *text)
{
    buffer_printf(text, "%.60s (%u)", blocking_thread_name(&waits->blocking, thread), thread->tid);
}

/* Follows the holders from `waiter`. If they lead back to it, that is a deadlock. Its notice is
 * kept by one member: the thread with the lowest TID among those that wait without a timeout. */
static void look_for_deadlock(struct lock_waits *waits, struct waiter *waiter)
{
    struct waiter *first = NULL, *member = waiter;
    size_t count = 0;
    do {
        if (!member->last.wait.has_timeout && (!first || member->self.tid < first->self.tid))
            first = member;
        member = stuck_holder(waits, member);
    } while (member && member != waiter && ++count < MAX_DEADLOCK_THREADS);
    if (member != waiter || !first)
        return;

    AUTO(buffer_free) struct buffer text = { 0 };
    buffer_printf(&text, "deadlock: the thread ");
    add_thread(waits, &first->self, &text);
    member = first;
    do {
        buffer_printf(&text, "%s waits for %.100s, held by ", member == first ? "" : ", which",
                      member->last.lock_name);
        add_thread(waits, &member->last.wait.holder, &text);
        member = stuck_holder(waits, member);
    } while (member != first);
    buffer_printf(&text, "; --metric blocking shows where each is stuck");
    free(first->deadlock);
    first->deadlock = alloc_string(buffer_text(&text));
}

struct lock_sighting lock_waits_sight(struct lock_waits *waits, const struct sample_record *record,
                                      uint32_t stack)
{
    struct waiter *waiter = map_pointer(&waits->waiters, record->id.tid);
    if (!waiter)
        return (struct lock_sighting){ 0 };
    struct lock_sighting sighting = { 0 };
    if (waiter->announced.time_ns == (int64_t)record->header.time_ns)
        sighting = waiter->announced;
    struct lock_wait *wait = &sighting.wait;
    if (wait->kind == LOCK_OF_LIBC &&
        !lock_caller_is_libc(&waits->callers, waits->host->tally, stack)) {
        wait->kind = LOCK_FUTEX;
        wait->holder = (struct other_thread){ 0 };
    }
    if (wait->kind != LOCK_NONE && wait->kind != LOCK_JOIN)
        sighting.lock_name = name_lock(waits, &record->id, wait);

    waiter->sleeps = record->times.state == THREAD_SLEEPING;
    /* It now waits elsewhere, so it was not stuck: any thread can unlock a plain mutex. */
    if (waiter->sleeps && wait->addr != waiter->last.wait.addr)
        free(take_pointer(waiter->deadlock));
    waiter->last = sighting;
    waiter->run_ns = record->times.run_ns;
    waiter->self = (struct other_thread){ record->id.pid, record->id.tid };
    memcpy(waiter->self.name, record->thread_name, TASK_NAME_SIZE);
    return sighting;
}

void lock_waits_charge(struct lock_waits *waits, const struct lock_sighting *sighting,
                       struct tally_entry entry, int64_t ns)
{
    struct waiter *waiter = map_pointer(&waits->waiters, sighting->waiter_tid);
    vec_push(&waiter->charges, { *sighting, entry, ns });
}

static const struct other_thread *waker_of(const struct waiter *waiter,
                                           const struct lock_wait *wait)
{
    /* A runtime's lock without a holder is just changing hands, so the waker tells nothing. */
    if (wait->kind == LOCK_OF_RUNTIME)
        return NULL;
    for (size_t i = 0; i < ARRAY_LEN(waiter->wakes); i++)
        if (waiter->wakes[i].waker.tid && waiter->wakes[i].sleep_count == wait->sleep_count)
            return &waiter->wakes[i].waker;
    return NULL;
}

static void book(struct lock_waits *waits, const struct waiter *waiter, const struct charge *charge)
{
    struct tally *tally = waits->host->tally;
    const struct lock_sighting *sighting = &charge->sighting;
    const struct other_thread *holder = &sighting->wait.holder;
    const struct other_thread *waker = waker_of(waiter, &sighting->wait);
    bool has_room = interner_count(&tally->contexts) < MAX_CONTEXTS;
    struct context context;
    tally_read_context(tally, charge->entry.context, &context);
    if (sighting->lock_name)
        context_set_text(&context, LABEL_LOCK, sighting->lock_name);
    if (holder->tid || waker)
        context_set_text(&context, holder->tid ? LABEL_HOLDER : LABEL_WOKEN_BY,
                         has_room
                             ? blocking_thread_name(&waits->blocking, holder->tid ? holder : waker)
                             : other);
    if (holder->tid && has_room)
        context_set_number(&context, LABEL_HOLDER_TID, holder->tid);
    struct tally_entry entry = charge->entry;
    entry.context = tally_add_context(tally, &context);
    tally_values(tally, entry)[waits->wall_value] += charge->ns;
    if (holder->tid)
        blocking_charge(&waits->blocking, sighting, charge->entry, charge->ns);
}

static void book_until(struct lock_waits *waits, struct waiter *waiter, int64_t time_ns)
{
    size_t kept = 0;
    vec_for_each(charge, &waiter->charges) {
        if (charge->sighting.time_ns < time_ns)
            book(waits, waiter, charge);
        else
            waiter->charges.items[kept++] = *charge;
    }
    waiter->charges.len = kept;
}

void lock_waits_end_look(struct lock_waits *waits, const struct sample_record *record,
                         struct tally_entry seen)
{
    if (!(record->flags & (SAMPLE_WITHOUT_STACKS | SAMPLE_SAME_STACKS)))
        blocking_note_look(&waits->blocking, record, seen);
    struct waiter *waiter = map_pointer(&waits->waiters, record->id.tid);
    if (!waiter)
        return;
    book_until(waits, waiter, (int64_t)record->header.time_ns);
    if (record->flags & SAMPLE_WITHOUT_STACKS)
        waiter->sleeps = false;
    if (record->times.state == THREAD_EXITED) {
        vec_free(&waiter->charges);
        memset(waiter->wakes, 0, sizeof(waiter->wakes));
    }
    look_for_deadlock(waits, waiter);
}

void lock_waits_on_tick(struct lock_waits *waits, const struct sample_record *record,
                        struct tally_entry seen)
{
    blocking_note_tick(&waits->blocking, record, seen);
    /* A thread that runs its own code is not stuck. In the kernel, a signal may be ending it. */
    struct waiter *waiter =
        record->kernel_depth ? NULL : map_pointer(&waits->waiters, record->id.tid);
    if (waiter)
        free(take_pointer(waiter->deadlock));
}

static void forget_tally(struct lock_waits *waits)
{
    map_for_each(entry, &waits->waiters) {
        struct waiter *waiter = entry->pointer;
        vec_free(&waiter->charges);
        free(waiter->deadlock);
        free(waiter);
    }
    map_free(&waits->waiters);
    map_free(&waits->names);
    waits->naming_ns = 0;
    lock_callers_free(&waits->callers);
}

void lock_waits_finish(struct lock_waits *waits)
{
    map_for_each(entry, &waits->waiters) {
        struct waiter *waiter = entry->pointer;
        book_until(waits, waiter, INT64_MAX);
        if (waiter->deadlock)
            interner_add_text(&waits->deadlocks, waiter->deadlock);
    }
    blocking_finish(&waits->blocking);
    forget_tally(waits);
}

void lock_waits_add_notices(struct lock_waits *waits, struct profile *profile)
{
    const uint32_t max_notices = 5;
    uint32_t count = interner_count(&waits->deadlocks);
    for (uint32_t i = 0; i < count && i < max_notices; i++)
        profile_add_notice(profile, interner_bytes(&waits->deadlocks, i));
    if (count > max_notices)
        notices_printf(profile,
                       "%u deadlocks were found, and only %u are listed; --metric blocking "
                       "--group-by lock shows the locks of all",
                       count, max_notices);
    interner_free(&waits->deadlocks);
}

void lock_waits_free(struct lock_waits *waits)
{
    forget_tally(waits);
    blocking_free(&waits->blocking);
    interner_free(&waits->deadlocks);
}
