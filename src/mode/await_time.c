/* A task that stays where it is gets one entry for its whole stay, also on a timeline. */
#include "mode/await_time.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/hash.h"

enum {
    /* Looks slow down so that they take no more than a 20th of a CPU. */
    LOOK_SPACING = 20,
    /* Entries that start at one time would merge into one long stay, so each is shifted by up to
     * this many nanoseconds. */
    DISTINCT_STARTS = 1 << 16,
};

void await_time_free(struct await_time *awaits)
{
    vec_free(&awaits->found);
    vec_free(&awaits->stays);
}

static void pay(struct await_time *awaits, const struct task_stay *stay, int64_t until_ns)
{
    if (until_ns <= stay->since_ns)
        return;
    struct tally_entry entry = { stay->task.stack, stay->task.context,
                                 stay->since_ns +
                                     (int64_t)(awaits->paid_count++ % DISTINCT_STARTS) };
    tally_values(awaits->host->tally, entry)[awaits->value] +=
        (until_ns - stay->since_ns) * (int64_t)stay->task.weight;
}

/* Replaces the stays by what was found. All changes count from `changed_ns`. */
static void move_on(struct await_time *awaits, int64_t changed_ns)
{
    AUTO(map_free) struct map arrived = { 0 };
    vec_for_each(task, &awaits->found)
        map_insert(&arrived, task->id, NULL)->pointer = task;
    size_t kept = 0;
    vec_for_each(stay, &awaits->stays) {
        const struct waiting_task *now = map_pointer(&arrived, stay->task.id);
        if (now && memcmp(now, &stay->task, sizeof(*now)) == 0) {
            map_remove(&arrived, now->id);
            awaits->stays.items[kept++] = *stay;
        } else {
            pay(awaits, stay, changed_ns);
        }
    }
    awaits->stays.len = kept;
    vec_for_each(task, &awaits->found)
        if (map_pointer(&arrived, task->id) == task)
            vec_push(&awaits->stays, { *task, changed_ns });
}

static void look(struct await_time *awaits)
{
    int64_t now_ns = clock_monotonic_ns();
    const struct mode_host *host = awaits->host;
    int64_t cpu_before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    awaits->found.len = 0;
    host->find_waiting_tasks(host->runtimes, &awaits->found);
    /* A change counts from halfway between two looks, or for a first look from the start. */
    move_on(awaits, awaits->next_look_ns ? (awaits->looked_ns + now_ns) / 2 : awaits->looked_ns);
    awaits->looked_ns = now_ns;

    awaits->look_cost_ns +=
        (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns - awaits->look_cost_ns) / 4;
    uint64_t interval_ns = (uint64_t)MAX(1, LOOK_SPACING * awaits->look_cost_ns);
    awaits->next_look_ns =
        now_ns + (int64_t)(interval_ns / 2 + hash_u64((uint64_t)now_ns) % interval_ns);
}

void await_time_look(struct await_time *awaits)
{
    if (awaits->looked_ns && clock_monotonic_ns() >= awaits->next_look_ns)
        look(awaits);
}

void await_time_resume(struct await_time *awaits, int64_t resumed_ns)
{
    awaits->found.len = 0;
    awaits->host->find_waiting_tasks(awaits->host->runtimes, &awaits->found);
    awaits->looked_ns = resumed_ns;
    awaits->next_look_ns = 0;
}

void await_time_settle(struct await_time *awaits)
{
    if (!awaits->looked_ns)
        return;
    look(awaits);
    awaits->found.len = 0;
    move_on(awaits, awaits->looked_ns);
    awaits->next_look_ns = 0;
}

void await_time_pause(struct await_time *awaits)
{
    await_time_settle(awaits);
    awaits->looked_ns = 0;
    awaits->host->find_waiting_tasks(awaits->host->runtimes, NULL);
}
