/* Wall time: passes over the target's threads, and has those that wait send their stacks. */
#include "mode/mode.h"

#include <bpf/libbpf.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

#include <mode/wall.skel.h>

#include "base/clock.h"
#include "base/hash.h"
#include "mode/await_time.h"
#include "mode/wall_time.h"

enum {
    /* Passes slow down so that they take no more than a 25th of a CPU. */
    PASS_SPACING = 25,
    /* In a frugal recording they take a 600th of the machine, but come at least this often. */
    FRUGAL_SPACING = 600,
    LONGEST_FRUGAL_INTERVAL_MS = 250,
};

struct wall {
    struct wall_time time;
    struct lock_waits locks;
    struct await_time awaits;
    int64_t pass_cost_ns;
    int cpu_count;
};

/* The mode's own values in the tally. */
enum {
    VALUE_WALL,
    VALUE_BLOCKING,
    VALUE_AWAIT,
};

static struct lock_waits *locks_of(struct mode_instance *mode)
{
    struct lock_waits *locks = &((struct wall *)mode->state)->locks;
    locks->host = mode->host;
    locks->wall_value = mode->first_value + VALUE_WALL;
    locks->blocking.tally = mode->host->tally;
    locks->blocking.value = mode->first_value + VALUE_BLOCKING;
    return locks;
}

static struct await_time *awaits_of(struct mode_instance *mode)
{
    struct await_time *awaits = &((struct wall *)mode->state)->awaits;
    awaits->host = mode->host;
    awaits->value = mode->first_value + VALUE_AWAIT;
    return awaits;
}

static struct wall_time *time_of(struct mode_instance *mode)
{
    struct wall *wall = mode->state;
    wall->time.value = mode->first_value + VALUE_WALL;
    wall->time.locks = mode->is_brief ? NULL : locks_of(mode);
    return &wall->time;
}

static bool is_needed(const void *mode, const struct kernel_types *kernel_types,
                      const struct bpf_program *program)
{
    return !((const struct mode_instance *)mode)->is_brief ||
           strcmp(bpf_program__name(program), "hotwalk_waking") != 0;
}

static int load(struct mode_instance *mode)
{
    ((struct wall *)mode->state)->cpu_count = get_nprocs();
    mode->host->programs->control->follows_locks = !mode->is_brief;
    return programs_add_object(mode->host->programs, wall_bpf__elf_bytes, is_needed, mode);
}

static void free_state(struct mode_instance *mode)
{
    wall_time_free(time_of(mode));
    await_time_free(awaits_of(mode));
    lock_waits_free(locks_of(mode));
}

static void label(struct mode_instance *mode, const struct sample_record *record,
                  struct context *context)
{
    wall_time_set_state(context, record->mode == MODE_WALL ? record->times.state : THREAD_RUNNING);
}

static void on_sample(struct mode_instance *mode, const struct sample_record *record,
                      struct tally_entry entry)
{
    wall_time_observe(time_of(mode), mode->host->tally, record, entry);
}

static void on_tick(struct mode_instance *mode, const struct sample_record *record,
                    struct tally_entry entry)
{
    if (!mode->is_brief)
        lock_waits_on_tick(locks_of(mode), record, entry);
}

static void on_piece(struct mode_instance *mode, struct ring_record record)
{
    lock_waits_on_piece(locks_of(mode), record);
}

static int64_t pass_interval_ns(const struct mode_instance *mode)
{
    const struct wall *wall = mode->state;
    int64_t interval_ns = MAX(mode->host->period_ns, PASS_SPACING * wall->pass_cost_ns);
    if (!mode->is_frugal)
        return interval_ns;
    return MAX(interval_ns, MIN(FRUGAL_SPACING * wall->pass_cost_ns / wall->cpu_count,
                                LONGEST_FRUGAL_INTERVAL_MS * NS_PER_MS));
}

/* Returns the CPU time of the pass itself. Unwinding what it sent is left out: a new file can make
 * that slow once, which says nothing of the next pass. */
static int64_t run_iterator(const struct mode_host *host)
{
    int64_t cost_ns = 0, cpu_before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    AUTO_CLOSE int pass = programs_start_iterator(host->programs, "hotwalk_threads");
    char ring_is_filling;
    for (ssize_t got; pass >= 0 && (got = read(pass, &ring_is_filling, 1)) != 0;) {
        if (got < 0 && errno != EAGAIN && errno != EINTR)
            break;
        cost_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
        host->drain(host->context);
        cpu_before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    }
    return cost_ns + clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
}

/* Unless it `reports_all`, a thread that has not run since the last pass sends nothing. */
static void pass_over_threads(struct mode_instance *mode, bool reports_all)
{
    struct wall *wall = mode->state;
    const struct mode_host *host = mode->host;
    uint32_t walkers_before = host->programs->walkers.loaded;
    host->programs->control->report_all_threads = reports_all;
    int64_t cost_ns = run_iterator(host);
    /* A walker that a drain has loaded is not in the program that finished this pass. */
    if (host->programs->walkers.loaded != walkers_before)
        host->programs->control->stacks_known_since_ns = (uint64_t)clock_monotonic_ns();
    else if (!reports_all)
        wall->pass_cost_ns += (cost_ns - wall->pass_cost_ns) / 4;

    /* At random, so that passes do not keep step with a program's own timer. */
    int64_t now_ns = clock_monotonic_ns();
    int64_t interval_ns = pass_interval_ns(mode);
    mode->next_work_ns =
        now_ns + interval_ns / 2 + (int64_t)(hash_u64((uint64_t)now_ns) % (uint64_t)interval_ns);
}

static void work(struct mode_instance *mode)
{
    pass_over_threads(mode, false);
    await_time_look(awaits_of(mode));
}

static void flush(struct mode_instance *mode)
{
    pass_over_threads(mode, true);
}

/* Has every waiting thread send its stacks anew. */
static void restart(struct mode_instance *mode)
{
    mode->host->programs->control->stacks_known_since_ns = (uint64_t)clock_monotonic_ns();
    pass_over_threads(mode, true);
    mode->host->drain(mode->host->context);
}

static void on_resume(struct mode_instance *mode, int64_t resumed_ns)
{
    time_of(mode)->resumed_ns = resumed_ns;
    time_of(mode)->processes = mode->host->processes;
    if (!mode->is_brief)
        await_time_resume(awaits_of(mode), resumed_ns);
    restart(mode);
    await_time_look(awaits_of(mode));
}

static void on_pause(struct mode_instance *mode)
{
    await_time_pause(awaits_of(mode));
    wall_time_pause(time_of(mode), mode->host->tally);
}

static void before_take(struct mode_instance *mode, int64_t flushed_ns)
{
    await_time_settle(awaits_of(mode));
    wall_time_finish(time_of(mode), mode->host->tally, mode->host->period_ns, flushed_ns);
    lock_waits_finish(locks_of(mode));
}

static void add_notices(struct mode_instance *mode, struct profile *profile)
{
    lock_waits_add_notices(locks_of(mode), profile);
}

const struct mode wall_mode = {
    .name = "wall",
    .needs = { 5, 18 },
    .metrics = { { "wall", "nanoseconds" },
                 { "blocking", "nanoseconds", .is_detail = true },
                 { "await", "nanoseconds", .is_detail = true } },
    .uses_ticks = true,
    .state_size = sizeof(struct wall),
    .load = load,
    .free_state = free_state,
    .label = label,
    .on_sample = on_sample,
    .on_tick = on_tick,
    .on_piece = on_piece,
    .work = work,
    .on_resume = on_resume,
    .flush = flush,
    .on_pause = on_pause,
    .before_take = before_take,
    .after_take = restart,
    .add_notices = add_notices,
};
