/*
 * A holder that is off the CPU has one stack for as long as its run time stands still, so that
 * stack is exact. One that runs is charged at its nearest tick that found it holding the same lock.
 */
#include "mode/blocking.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "profile/label_key.h"

enum {
    /* A charge comes a pass or two after its sighting, so only the last few are needed. */
    KEPT_SPOTS = 4,
    MAX_HOLDS = 8,    /* of one thread; the oldest makes room */
    MAX_DEBTS = 4096, /* of one hold */
};

/* A pass may come to the holder about this long after the waiter. */
#define SAME_PASS_NS NS_PER_MS

/* Where a thread was seen. */
struct spot {
    int64_t time_ns; /* 0 if there is none */
    uint64_t run_ns;
    uint32_t stack, context;
};

struct recent_spots {
    struct spot items[KEPT_SPOTS];
    size_t count; /* of all that were ever added */
};

/* Time that other threads waited for this one, and that has no stack of the holder yet. */
struct debt {
    int64_t from_ns, ns, seen_ns;
    const char *lock_name;
    struct spot without_tick; /* where it goes if none comes */
};

/* What is known of one thread as the holder of one lock. */
struct hold {
    uint64_t lock_addr;
    int64_t announced_tick_ns;
    struct recent_spots ticks;
    struct spot last_off_cpu;
    VEC(struct debt) debts;
};

struct thread {
    uint64_t start_ns;     /* 0 until it is sampled */
    struct spot last_seen; /* for its name */
    struct recent_spots looks;
    VEC(struct hold) holds;
};

static void add_spot(struct recent_spots *spots, struct spot spot)
{
    spots->items[spots->count++ % KEPT_SPOTS] = spot;
}

static struct thread *thread_of(struct blocking *blocking, uint32_t tid)
{
    struct map_entry *entry = map_insert(&blocking->threads, tid, NULL);
    if (!entry->pointer)
        entry->pointer = alloc_one(struct thread);
    return entry->pointer;
}

static void pay(struct blocking *blocking, const struct debt *debt, struct spot spot)
{
    struct context context;
    tally_read_context(blocking->tally, spot.context, &context);
    const struct context_label *name = context_find(&context, LABEL_THREAD);
    const struct context_label *tid = context_find(&context, LABEL_TID);
    context_set_text(&context, LABEL_LOCK, debt->lock_name);
    if (name && tid) {
        context_set_text(&context, LABEL_HOLDER, name->text);
        context_set_number(&context, LABEL_HOLDER_TID, tid->number);
    }
    struct tally_entry entry = { spot.stack, tally_add_context(blocking->tally, &context),
                                 debt->from_ns };
    tally_values(blocking->tally, entry)[blocking->value] += debt->ns;
}

static void pay_at_nearest_tick(struct blocking *blocking, const struct hold *hold,
                                const struct debt *debt)
{
    const struct spot *nearest = NULL;
    for (const struct spot *tick = hold->ticks.items; tick < hold->ticks.items + KEPT_SPOTS; tick++)
        if (tick->time_ns && (!nearest || llabs(tick->time_ns - debt->seen_ns) <
                                              llabs(nearest->time_ns - debt->seen_ns)))
            nearest = tick;
    pay(blocking, debt, nearest ? *nearest : debt->without_tick);
}

static void settle(struct blocking *blocking, struct hold *hold)
{
    vec_for_each(debt, &hold->debts)
        pay_at_nearest_tick(blocking, hold, debt);
    vec_free(&hold->debts);
}

static struct hold *hold_of(struct blocking *blocking, struct thread *thread, uint64_t lock_addr)
{
    vec_for_each(hold, &thread->holds)
        if (hold->lock_addr == lock_addr)
            return hold;
    if (thread->holds.items && thread->holds.len == MAX_HOLDS) {
        settle(blocking, thread->holds.items);
        vec_drop_first(&thread->holds, 1);
    }
    vec_push(&thread->holds, { lock_addr });
    return &thread->holds.items[thread->holds.len - 1];
}

static void settle_thread(struct blocking *blocking, struct thread *thread)
{
    vec_for_each(hold, &thread->holds)
        settle(blocking, hold);
    vec_free(&thread->holds);
}

static struct thread *note_sample(struct blocking *blocking, const struct sample_record *record,
                                  struct tally_entry seen)
{
    struct thread *thread = thread_of(blocking, record->id.tid);
    if (thread->start_ns && thread->start_ns != record->thread_start_ns) {
        settle_thread(blocking, thread);
        *thread = (struct thread){ 0 };
    }
    thread->start_ns = record->thread_start_ns;
    thread->last_seen =
        (struct spot){ (int64_t)record->header.time_ns, 0, seen.stack, seen.context };
    return thread;
}

void blocking_note_look(struct blocking *blocking, const struct sample_record *record,
                        struct tally_entry seen)
{
    struct thread *thread = note_sample(blocking, record, seen);
    thread->last_seen.run_ns = record->times.run_ns;
    add_spot(&thread->looks, thread->last_seen);
}

void blocking_note_held(struct blocking *blocking, uint32_t tid, uint64_t lock_addr,
                        int64_t time_ns)
{
    hold_of(blocking, thread_of(blocking, tid), lock_addr)->announced_tick_ns = time_ns;
}

void blocking_note_tick(struct blocking *blocking, const struct sample_record *record,
                        struct tally_entry seen)
{
    struct thread *thread = note_sample(blocking, record, seen);
    vec_for_each(hold, &thread->holds) {
        if (hold->announced_tick_ns != thread->last_seen.time_ns)
            continue;
        add_spot(&hold->ticks, thread->last_seen);
        settle(blocking, hold);
    }
}

static const char *add_kernel_name(struct blocking *blocking, const char name[TASK_NAME_SIZE])
{
    return tally_add_task_name(blocking->tally, name, strnlen(name, TASK_NAME_SIZE));
}

const char *blocking_thread_name(struct blocking *blocking, const struct other_thread *thread)
{
    const struct thread *known = map_pointer(&blocking->threads, thread->tid);
    if (known && known->last_seen.time_ns) {
        struct context context;
        tally_read_context(blocking->tally, known->last_seen.context, &context);
        const struct context_label *name = context_find(&context, LABEL_THREAD);
        if (name)
            return name->text;
    }
    return add_kernel_name(blocking, thread->name);
}

/*
 * The look that has the holder's stack as of the sighting, or NULL. A thread that is woken has a
 * second look with the same stack, and the last before the sighting counts.
 */
static const struct spot *find_look(const struct thread *thread,
                                    const struct lock_sighting *sighting)
{
    if (sighting->wait.holder_is_on_cpu)
        return NULL;
    const struct spot *found = NULL;
    for (size_t i = 0; i < KEPT_SPOTS; i++) {
        const struct spot *look = &thread->looks.items[(thread->looks.count + i) % KEPT_SPOTS];
        if (look->time_ns && look->run_ns == sighting->wait.holder_run_ns &&
            (!found || look->time_ns <= sighting->time_ns + SAME_PASS_NS))
            found = look;
    }
    return found;
}

/* Stands for a holder that no sample has seen. It gets the waiter's run label, and also its cgroup
 * if both are in one process. */
static struct spot unsampled_spot(struct blocking *blocking, const struct other_thread *holder,
                                  uint32_t waiter_context)
{
    static const char *const shared_keys[] = { LABEL_RUN, LABEL_SHELL };
    struct tally *tally = blocking->tally;
    struct context waiter, context = { 0 };
    tally_read_context(tally, waiter_context, &waiter);
    for (size_t i = 0; i < ARRAY_LEN(shared_keys); i++) {
        const struct context_label *label = context_find(&waiter, shared_keys[i]);
        if (label)
            context.labels[context.label_count++] = *label;
    }
    const struct context_label *pid = context_find(&waiter, LABEL_PID);
    const struct context_label *cgroup = context_find(&waiter, LABEL_CGROUP);
    if (pid && cgroup && pid->number == holder->pid)
        context_set_text(&context, LABEL_CGROUP, cgroup->text);
    context_set_text(&context, LABEL_PROCESS, add_kernel_name(blocking, holder->process_name));
    context_set_text(&context, LABEL_THREAD, blocking_thread_name(blocking, holder));
    context_set_number(&context, LABEL_PID, holder->pid);
    context_set_number(&context, LABEL_TID, holder->tid);
    uint32_t site = tally_add_site(tally, (struct site){ .kind = SITE_NOT_SAMPLED }, NULL);
    return (struct spot){ .stack = tally_add_stack(tally, &site, 1),
                          .context = tally_add_context(tally, &context) };
}

void blocking_charge(struct blocking *blocking, const struct lock_sighting *sighting,
                     struct tally_entry waited, int64_t ns)
{
    const struct lock_wait *wait = &sighting->wait;
    struct thread *thread = thread_of(blocking, wait->holder.tid);
    struct hold *hold = hold_of(blocking, thread, wait->addr);
    struct debt debt = { waited.time_ns, ns, sighting->time_ns, sighting->lock_name };
    const struct spot *look = find_look(thread, sighting);
    if (!wait->holder_runs) {
        /* Without a look it has run in between, and was most likely where it last held the lock. */
        hold->last_off_cpu = look ? *look : hold->last_off_cpu;
        if (hold->last_off_cpu.time_ns) {
            pay(blocking, &debt, hold->last_off_cpu);
            return;
        }
    }
    /* A look at a holder that the pass itself pre-empted has the right stack, but calls it
     * runnable. So it serves only if no tick comes. */
    debt.without_tick = look ? *look : unsampled_spot(blocking, &wait->holder, waited.context);
    vec_push(&hold->debts, debt);
    int64_t last_tick_ns = hold->ticks.items[(hold->ticks.count - 1) % KEPT_SPOTS].time_ns;
    if (last_tick_ns >= debt.seen_ns) {
        pay_at_nearest_tick(blocking, hold, &hold->debts.items[--hold->debts.len]);
    } else if (hold->debts.len == MAX_DEBTS) {
        settle(blocking, hold);
    }
}

void blocking_free(struct blocking *blocking)
{
    map_for_each(entry, &blocking->threads) {
        struct thread *thread = entry->pointer;
        vec_for_each(hold, &thread->holds)
            vec_free(&hold->debts);
        vec_free(&thread->holds);
        free(thread);
    }
    map_free(&blocking->threads);
}

void blocking_finish(struct blocking *blocking)
{
    map_for_each(entry, &blocking->threads)
        settle_thread(blocking, entry->pointer);
    blocking_free(blocking);
}
