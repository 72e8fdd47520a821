/* Sums the waits by their lock. */
#include "cli/lock_advice.h"

#include "analysis/wait_kind.h"
#include "base/interner.h"
#include "base/scope.h"
#include "base/units.h"
#include "cli/message.h"
#include "profile/label_key.h"

/* Of the recording's length. Less waiting than this, over all threads, is not worth a line. */
#define NOTABLE_SHARE 0.05

struct lock {
    const char *name;
    double held_ns;   /* waited for a known holder */
    double unheld_ns; /* waited without one, but not idly */
};

typedef VEC(struct lock) vec_lock;

/* A thread that nobody wakes is mostly idle, and a join is a lock only within its library. */
static bool holds_up_work(const struct profile *profile, const struct sample *sample)
{
    enum wait_kind kind = wait_kind_of(profile, sample);
    return kind == WAIT_LOCK ||
           (kind != WAIT_PEER && profile_label(profile, sample->labels, LABEL_WOKEN_BY));
}

static void sum_locks(const struct profile *profile, vec_lock *locks)
{
    int wall = profile_find_metric(profile, "wall");
    if (wall < 0 || profile_find_metric(profile, "blocking") < 0)
        return;
    AUTO(interner_free) struct interner names = { 0 };
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const struct sample *sample = profile_sample(profile, id);
        const char *name = profile_label(profile, sample->labels, LABEL_LOCK);
        double ns = (double)profile_values(profile, id)[wall];
        if (!name || ns <= 0)
            continue;
        uint32_t number = interner_add_text(&names, name);
        if (number >= locks->len)
            vec_push(locks, { name });
        if (profile_label(profile, sample->labels, LABEL_HOLDER))
            locks->items[number].held_ns += ns;
        else if (holds_up_work(profile, sample))
            locks->items[number].unheld_ns += ns;
    }
}

static bool is_notable(const struct profile *profile, double ns)
{
    return ns > NOTABLE_SHARE * (double)profile->duration_ns;
}

void lock_advice_print_contention(const struct profile *profile)
{
    AUTO(vec_release) vec_lock locks = { 0 };
    sum_locks(profile, &locks);
    struct lock worst = { 0 };
    double all_ns = 0;
    vec_for_each(lock, &locks) {
        all_ns += lock->held_ns;
        worst = lock->held_ns > worst.held_ns ? *lock : worst;
    }
    if (worst.name && is_notable(profile, all_ns))
        message_print(
            "threads waited %s for locks that others held, %.0f%% of it for %.100s; to see "
            "what the holders were doing, report with --metric blocking",
            units_duration(all_ns).text, 100 * worst.held_ns / all_ns, worst.name);
}

void lock_advice_print_ownerless(const struct profile *profile)
{
    AUTO(vec_release) vec_lock locks = { 0 };
    sum_locks(profile, &locks);
    double all_ns = 0;
    /* One that has had a holder was only between two. */
    vec_for_each(lock, &locks)
        all_ns += lock->held_ns > 0 ? 0 : lock->unheld_ns;
    if (is_notable(profile, all_ns))
        message_print("threads waited %s on conditions or locks that record no owner, so no holder "
                      "is named for that time; --group-by woken_by shows who ended those waits",
                      units_duration(all_ns).text);
}
