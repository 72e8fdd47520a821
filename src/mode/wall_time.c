/* Keeps, for each thread, the waiting time that is known to have passed but is not yet given to a
 * stack. */
#include "mode/wall_time.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "profile/label_key.h"
#include "tally/lasting_labels.h"

struct place {
    bool is_known;
    uint32_t stack, context;
    struct lock_sighting lock;
};

/* One kind of waiting. */
struct debt {
    int64_t ns;        /* below zero after an estimate that was too high */
    struct place last; /* where the thread was last seen waiting so */
};

struct thread {
    uint64_t start_ns;
    int64_t seen_ns;
    struct thread_times times;
    struct place place; /* at `seen_ns` */
    uint32_t context;
    struct debt blocked, runnable;
    bool has_slept;
    int64_t awake_ns; /* what `blocked` has gained since the thread last slept */
    int64_t counted_from_ns, paid_ns;
};

/* A thread's time on a CPU, which is shared out among its ticks. */
struct running {
    int64_t ns, ticks;
    int64_t since_ns;
    uint32_t context;
};

void wall_time_set_state(struct context *context, enum thread_state state)
{
    static const char *const names[] = { "running", "runnable", "sleeping", "disk" };
    if (state < ARRAY_LEN(names))
        context_set_text(context, LABEL_STATE, names[state]);
}

static bool is_blocked(uint64_t state)
{
    return state == THREAD_SLEEPING || state == THREAD_DISK;
}

static void free_values(struct map *map)
{
    map_for_each(entry, map)
        free(entry->pointer);
    map_free(map);
}

void wall_time_free(struct wall_time *wall)
{
    free_values(&wall->threads);
    free_values(&wall->running);
}

static void pay(const struct wall_time *wall, struct tally *tally, struct thread *thread,
                struct debt *debt, struct place place, int64_t from_ns, int64_t ns)
{
    if (ns <= 0)
        return;
    struct tally_entry entry = { place.stack, place.context,
                                 MAX(from_ns, thread->counted_from_ns) };
    if (place.lock.wait.kind != LOCK_NONE)
        lock_waits_charge(wall->locks, &place.lock, entry, ns);
    else
        tally_values(tally, entry)[wall->value] += ns;
    debt->ns -= ns;
    thread->paid_ns += ns;
}

/* The stack of `like` if that is known, else none, with the state given. */
static struct place place_in_state(struct tally *tally, uint32_t context_id, struct place like,
                                   enum thread_state state)
{
    struct context context;
    tally_read_context(tally, like.is_known ? like.context : context_id, &context);
    if (!like.is_known) {
        context_keep_lasting_labels(&context);
        uint32_t site = tally_add_site(tally, (struct site){ .kind = SITE_NOT_SAMPLED }, NULL);
        like.stack = tally_add_stack(tally, &site, 1);
    }
    wall_time_set_state(&context, state);
    return (struct place){ true, like.stack, tally_add_context(tally, &context) };
}

static void settle(struct wall_time *wall, struct tally *tally, struct thread *thread)
{
    /* The scheduler's totals lack a wait for a CPU that has not ended, and time that the
     * hypervisor took. Both would pass for sleep, so they are taken out. */
    int64_t awake_ns = thread->has_slept ? MAX(0, thread->awake_ns) : thread->blocked.ns;
    if (thread->times.state == THREAD_RUNNABLE)
        thread->runnable.ns += awake_ns;
    thread->blocked.ns -= awake_ns;
    struct place asleep = thread->blocked.last, ready = thread->runnable.last;
    /* A thread that has been woken waits for a CPU where it slept. */
    if (thread->runnable.ns > 0 && !ready.is_known)
        ready = place_in_state(tally, thread->context, asleep, THREAD_RUNNABLE);
    if (thread->blocked.ns > 0 && !asleep.is_known)
        asleep = place_in_state(tally, thread->context, asleep, THREAD_SLEEPING);
    int64_t unpaid_ns = thread->seen_ns - thread->counted_from_ns - thread->paid_ns;
    int64_t blocked_ns = MAX(0, MIN(thread->blocked.ns, unpaid_ns));
    int64_t runnable_ns = MAX(0, MIN(thread->runnable.ns, unpaid_ns - blocked_ns));
    pay(wall, tally, thread, &thread->blocked, asleep, thread->seen_ns - blocked_ns, blocked_ns);
    pay(wall, tally, thread, &thread->runnable, ready, thread->seen_ns - blocked_ns - runnable_ns,
        runnable_ns);

    struct map_entry *entry =
        map_insert(&wall->running, tally_context_thread(tally, thread->context), NULL);
    if (!entry->pointer)
        entry->pointer = alloc_one(struct running);
    struct running *running = entry->pointer;
    running->ns += MAX(0, unpaid_ns - blocked_ns - runnable_ns);
    running->since_ns = thread->counted_from_ns;
    running->context = thread->context;
    thread->counted_from_ns = thread->seen_ns;
    thread->paid_ns = thread->blocked.ns = thread->runnable.ns = thread->awake_ns = 0;
    thread->has_slept = false;
}

static void forget(struct wall_time *wall, uint32_t tid)
{
    free(map_pointer(&wall->threads, tid));
    map_remove(&wall->threads, tid);
}

/* A command is forked, and then held while hotwalk gets ready for it. That wait is not its own. */
static int64_t birth_of(const struct wall_time *wall, const struct sample_record *record)
{
    const struct process *process =
        wall->processes ? map_pointer(&wall->processes->by_pid, record->id.pid) : NULL;
    int64_t released_ns = process ? MIN(process->born_ns, (int64_t)record->header.time_ns) : 0;
    return MAX((int64_t)record->thread_start_ns, released_ns);
}

static struct thread *find_thread(struct wall_time *wall, struct tally *tally,
                                  const struct sample_record *record)
{
    struct thread *thread = map_pointer(&wall->threads, record->id.tid);
    bool is_known = thread && thread->start_ns == record->thread_start_ns;
    if (is_known && thread->times.state != THREAD_EXITED)
        return thread;
    /* An exiting thread can still be seen. Only an exec by another thread brings its identity back
     * to life. */
    if (is_known && !(record->flags & SAMPLE_HAS_USER_STACK))
        return NULL;
    if (thread && thread->times.state != THREAD_EXITED && thread->seen_ns > thread->counted_from_ns)
        settle(wall, tally, thread);
    forget(wall, record->id.tid);
    thread = alloc_one(struct thread);
    map_insert(&wall->threads, record->id.tid, NULL)->pointer = thread;
    thread->start_ns = record->thread_start_ns;
    /* A thread born since the recording began started with totals of zero. */
    bool is_new = !is_known && (int64_t)record->thread_start_ns >= wall->resumed_ns;
    thread->seen_ns = thread->counted_from_ns =
        is_new ? birth_of(wall, record) : (int64_t)record->header.time_ns;
    if (!is_new)
        thread->times = record->times;
    return thread;
}

/* Never pays more than has passed. A later look would make up for it, but not across a take. */
static int64_t at_most_unpaid(const struct thread *thread, int64_t now_ns, int64_t ns)
{
    return MIN(ns, now_ns - thread->counted_from_ns - thread->paid_ns);
}

/* Adds the time since the thread was last seen, less its run time, to its debts. */
static void add_debts(struct thread *thread, const struct thread_times *now, int64_t now_ns)
{
    const struct thread_times *before = &thread->times;
    /* The scheduler adds a wait for a CPU at its end, but a take has paid for its start. */
    int64_t delay_ns =
        MIN((int64_t)(now->delay_ns - before->delay_ns), now_ns - thread->counted_from_ns);
    int64_t counted_ns = (int64_t)(now->run_ns - before->run_ns) + delay_ns;
    int64_t rest_ns = now_ns - thread->seen_ns - counted_ns;
    thread->runnable.ns += delay_ns;
    thread->blocked.ns += rest_ns;
    if (now->sleep_count == before->sleep_count && !is_blocked(now->state) &&
        !is_blocked(before->state)) {
        thread->awake_ns += rest_ns;
        return;
    }
    /* By a sleep the totals have caught up. What they still lack, a hypervisor took. */
    thread->blocked.ns -= MAX(0, thread->awake_ns - counted_ns);
    thread->awake_ns = 0;
    thread->has_slept = true;
}

/* Pays for the time until now as far as it can be placed. */
static void advance(const struct wall_time *wall, struct tally *tally, struct thread *thread,
                    const struct thread_times *now, int64_t now_ns, struct place here)
{
    const struct thread_times *before = &thread->times;
    add_debts(thread, now, now_ns);
    if (thread->place.is_known) {
        /* Until the last look that found nothing new, it was certainly where it had been. */
        int64_t left_ns = MAX(thread->seen_ns, MIN((int64_t)now->unchanged_until_ns, now_ns));
        struct debt *debt = is_blocked(before->state) ? &thread->blocked : &thread->runnable;
        int64_t stay_ns = left_ns - thread->seen_ns;
        if (debt == &thread->blocked) {
            int64_t rest_ns = MAX(0, MIN(debt->ns - stay_ns, now_ns - left_ns));
            stay_ns += here.is_known && is_blocked(now->state) ? rest_ns / 2 : rest_ns;
        }
        pay(wall, tally, thread, debt, thread->place, thread->seen_ns,
            at_most_unpaid(thread, now_ns, stay_ns));
    }
    if (here.is_known) {
        struct debt *debt = is_blocked(now->state) ? &thread->blocked : &thread->runnable;
        int64_t due_ns = at_most_unpaid(thread, now_ns, debt->ns);
        pay(wall, tally, thread, debt, here, now_ns - due_ns, due_ns);
        debt->last = here;
    }
}

void wall_time_observe(struct wall_time *wall, struct tally *tally,
                       const struct sample_record *record, struct tally_entry seen)
{
    struct thread *thread = find_thread(wall, tally, record);
    int64_t now_ns = (int64_t)record->header.time_ns;
    if (!thread || now_ns < thread->seen_ns)
        return;
    struct place here = { !(record->flags & SAMPLE_WITHOUT_STACKS), seen.stack, seen.context };
    if (record->flags & SAMPLE_SAME_STACKS)
        here = thread->place;
    if (wall->locks && here.is_known)
        here.lock = lock_waits_sight(wall->locks, record, here.stack);
    advance(wall, tally, thread, &record->times, now_ns, here);
    thread->seen_ns = now_ns;
    thread->times = record->times;
    thread->place = here;
    thread->context = seen.context;
    if (record->times.state == THREAD_EXITED)
        settle(wall, tally, thread);
    if (wall->locks)
        lock_waits_end_look(wall->locks, record, seen);
}

static void settle_all(struct wall_time *wall, struct tally *tally)
{
    map_for_each(entry, &wall->threads) {
        struct thread *thread = entry->pointer;
        if (thread->seen_ns > thread->counted_from_ns)
            settle(wall, tally, thread);
    }
}

void wall_time_pause(struct wall_time *wall, struct tally *tally)
{
    settle_all(wall, tally);
    free_values(&wall->threads);
}

static struct running *running_of(const struct wall_time *wall, const struct tally *tally,
                                  uint32_t entry)
{
    return map_pointer(&wall->running,
                       tally_context_thread(tally, tally_entry(tally, entry)->context));
}

static void weigh_ticks(struct wall_time *wall, struct tally *tally, int64_t period_ns)
{
    for (uint32_t i = 0; i < tally_entry_count(tally); i++) {
        struct running *running = running_of(wall, tally, i);
        if (running)
            running->ticks += tally_entry_values(tally, i)[VALUE_TICKS];
    }
    for (uint32_t i = 0; i < tally_entry_count(tally); i++) {
        int64_t *values = tally_entry_values(tally, i);
        struct running *running = running_of(wall, tally, i);
        if (!values[VALUE_TICKS])
            continue;
        int64_t share_ns = values[VALUE_TICKS] * period_ns;
        if (running) {
            share_ns = (int64_t)((__int128)running->ns * values[VALUE_TICKS] / running->ticks);
            running->ns -= share_ns;
            running->ticks -= values[VALUE_TICKS];
        }
        values[wall->value] += share_ns;
    }
    map_for_each(entry, &wall->running) {
        const struct running *running = entry->pointer;
        if (running->ns <= 0)
            continue;
        struct place place =
            place_in_state(tally, running->context, (struct place){ 0 }, THREAD_RUNNING);
        tally_values(tally, (struct tally_entry){ place.stack, place.context,
                                                  running->since_ns })[wall->value] += running->ns;
    }
}

void wall_time_finish(struct wall_time *wall, struct tally *tally, int64_t period_ns,
                      int64_t pass_start_ns)
{
    settle_all(wall, tally);
    weigh_ticks(wall, tally, period_ns);
    free_values(&wall->running);

    /* Places are ids of the tally, which is about to be cleared. */
    AUTO(vec_release) vec_u32 gone = { 0 };
    map_for_each(entry, &wall->threads) {
        struct thread *thread = entry->pointer;
        thread->place.is_known = thread->blocked.last.is_known = thread->runnable.last.is_known =
            false;
        if (thread->seen_ns < pass_start_ns)
            vec_push(&gone, (uint32_t)entry->key);
    }
    vec_for_each(tid, &gone)
        forget(wall, *tid);
}
