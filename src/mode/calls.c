/* Calls: how often native functions, system calls and USDT probes are reached. --count adds it. */
#include "mode/mode.h"

#include <bpf/libbpf.h>
#include <inttypes.h>
#include <sys/mman.h>

#include <mode/calls.skel.h>

#include "arch_kernels.h"
#include "base/alloc.h"
#include "base/units.h"
#include "count/edges.h"
#include "profile/call_counts.h"
#include "profile/notices.h"

#define SWEEP_INTERVAL_NS (100 * NS_PER_MS)

enum {
    /* If probes are hit more often than both of these, a notice gives their cost. */
    MANY_HITS = 50000,
    MANY_HITS_A_SECOND = 2000,
    CHEAP_HIT_NS = 2000,
    STEPPED_HIT_NS = 10000,
};

struct calls {
    struct callees callees;
    struct edges edges;
    bool has_syscalls, has_probes;
    struct map started; /* the PIDs whose bits are set */
    int64_t since_ns;   /* when the calls of the next profile began to be counted */
    bool has_warned;
};

static void choose(void *callees, struct origin *file, vec_probe_site *sites)
{
    callees_choose_sites(callees, file, sites);
}

static const struct probe_client client = {
    .subject = "calls",
    .object = calls_bpf__elf_bytes,
    .program = "hotwalk_call",
    .holds_from_start = true,
    .choose = choose,
};

static bool wants_program(const void *context, const struct kernel_types *kernel,
                          const struct bpf_program *program)
{
    const struct calls *calls = context;
    return strcmp(bpf_program__name(program), client.program) == 0 ? calls->has_probes
                                                                   : calls->has_syscalls;
}

static int load(struct mode_instance *mode)
{
    struct calls *calls = mode->state;
    const struct mode_host *host = mode->host;
    struct counting *counting = host->counting;
    calls->has_syscalls = counting_has_kind(counting, COUNTED_SYSCALL);
    calls->has_probes =
        counting_has_kind(counting, COUNTED_FUNCTION) || counting_has_kind(counting, COUNTED_USDT);
    int result = programs_add_object(host->programs, calls_bpf__elf_bytes, wants_program, calls);
    if (result < 0)
        return result;
    struct call_settings *settings =
        mmap(NULL, sizeof(*settings), PROT_READ | PROT_WRITE, MAP_SHARED,
             programs_map_fd(host->programs, "call_settings"), 0);
    if (settings == MAP_FAILED)
        return -errno;
    calls->callees = (struct callees){ counting, host->symbolizer,
                                       host->preload ? preload_folder(host->preload) : NULL };
    calls->edges = (struct edges){ host->tally, host->processes, &calls->callees,
                                   programs_map_fd(host->programs, "call_edges"), settings };
    callees_start(&calls->callees);
    callees_choose_syscalls(&calls->callees, settings->syscalls);
    if (calls->has_probes)
        probes_add_client(host->probes, &client, &calls->callees);
    counting->value = mode->first_value;
    settings->is_on = counting->is_on = true;
    return 0;
}

static void free_state(struct mode_instance *mode)
{
    struct calls *calls = mode->state;
    if (!calls->edges.settings)
        return;
    munmap(calls->edges.settings, sizeof(*calls->edges.settings));
    edges_free(&calls->edges);
    map_free(&calls->started);
    callees_stop(&calls->callees);
}

static int check(struct mode_instance *mode, struct error *err)
{
    return callees_check(&((struct calls *)mode->state)->callees, err);
}

/* A process that stays started keeps its bit throughout, or it would lose calls. */
static void admit(struct mode_instance *mode)
{
    struct calls *calls = mode->state;
    const struct mode_host *host = mode->host;
    struct call_settings *settings = calls->edges.settings;
    struct map started = { 0 };
    bool only_started = host->list_started(host->clients, &started);
    map_for_each(pid, &started)
        settings->started.words[pid->key % MAX_PID / 64] |= 1ULL << pid->key % 64;
    settings->admission = !host->programs->control->recording ? ADMIT_NONE
                          : only_started                      ? ADMIT_STARTED
                                                              : ADMIT_ALL;
    map_for_each(pid, &calls->started)
        if (!map_find(&started, pid->key))
            settings->started.words[pid->key % MAX_PID / 64] &= ~(1ULL << pid->key % 64);
    map_free(&calls->started);
    calls->started = started;
}

static void on_resume(struct mode_instance *mode, int64_t resumed_ns)
{
    struct calls *calls = mode->state;
    calls->since_ns = calls->since_ns ?: resumed_ns;
    admit(mode);
}

static void on_suspend(struct mode_instance *mode)
{
    struct calls *calls = mode->state;
    calls->edges.settings->is_on = mode->host->counting->is_on = mode->is_on;
    admit(mode);
    edges_collect(&calls->edges, false);
    probes_suspend_client(mode->host->probes, &client, !mode->is_on);
}

static void on_sample(struct mode_instance *mode, const struct sample_record *record,
                      struct tally_entry entry)
{
    edges_add_sample(&((struct calls *)mode->state)->edges, record, entry);
}

/* From malloc, or NULL if the probes have cost little. */
static char *explain_cost(const struct calls *calls)
{
    const double hits = (double)calls->edges.probe_hits;
    double seconds = (double)(clock_monotonic_ns() - calls->since_ns) / NS_PER_SECOND;
    if (hits < MANY_HITS || hits < MANY_HITS_A_SECOND * seconds)
        return NULL;
    return alloc_printf("--count has probed %s calls, most often of %s, which costs the target "
                        "about %s to %s of CPU time; count a function that is called less often",
                        units_count(hits).text, callees_name_hottest(&calls->callees),
                        units_duration(hits * CHEAP_HIT_NS).text,
                        units_duration(hits * STEPPED_HIT_NS).text);
}

/* A service that was already running may have users, who should not wait for the profile's end. */
static void warn_of_cost(struct mode_instance *mode)
{
    struct calls *calls = mode->state;
    if (calls->has_warned || !mode->host->warn || mode->host->preload)
        return;
    AUTO_FREE char *text = explain_cost(calls);
    calls->has_warned = text;
    if (text)
        mode->host->warn(text);
}

static void work(struct mode_instance *mode)
{
    edges_sweep(&((struct calls *)mode->state)->edges, clock_monotonic_ns(), mode->host->drain,
                mode->host->context);
    warn_of_cost(mode);
    mode->next_work_ns = clock_monotonic_ns() + SWEEP_INTERVAL_NS;
}

static void flush(struct mode_instance *mode)
{
    ((struct calls *)mode->state)->edges.settings->epoch++;
}

static void before_take(struct mode_instance *mode, int64_t flushed_ns)
{
    edges_collect(&((struct calls *)mode->state)->edges, mode->host->programs->control->recording);
}

static void add_notices(struct mode_instance *mode, struct profile *profile)
{
    struct calls *calls = mode->state;
    struct counting *counting = mode->host->counting;
    callees_add_notices(&calls->callees, profile);
    if (calls->edges.without_caller) {
        notices_printf(profile,
                       "%" PRIu64
                       " calls are counted without their caller, as there were too many callers at "
                       "once; count fewer functions, or raise --ring-size",
                       calls->edges.without_caller);
    }
    AUTO_FREE char *cost = explain_cost(calls);
    if (cost)
        profile_add_notice(profile, cost);
    if (counting->skews_times)
        profile_add_notice(profile,
                           "counting slows each counted call, so the times are skewed; for a "
                           "command, 'record --repeat 1' takes them from a second, uncounted run");
    AUTO(buffer_free) struct buffer patterns = { 0 };
    vec_for_each(pattern, &counting->patterns)
        buffer_printf(&patterns, "%s%s", patterns.len ? " " : "", pattern->text);
    profile_set_fact(profile, FACT_COUNTED, buffer_text(&patterns));
    if (counting->has_sampled_stacks || calls->edges.has_sampled)
        profile_set_fact(profile, FACT_CALL_STACKS,
                         calls->edges.has_sampled ? CALL_STACKS_AND_LABELS_SAMPLED
                                                  : CALL_STACKS_SAMPLED);
    counting->has_sampled_stacks = false;
}

static void forget_counts(struct mode_instance *mode)
{
    struct calls *calls = mode->state;
    calls->edges.without_caller = calls->edges.probe_hits = 0;
    calls->edges.has_sampled = false;
    vec_for_each(counted, &calls->callees.counted)
        counted->hits = 0;
    calls->since_ns = clock_monotonic_ns();
}

const struct mode calls_mode = {
    .name = "calls",
    .needs = { ARCH_OLDEST_KERNEL },
    .metrics = { { METRIC_CALLS, "count" } },
    .state_size = sizeof(struct calls),
    .load = load,
    .free_state = free_state,
    .check = check,
    .on_suspend = on_suspend,
    .on_sample = on_sample,
    .work = work,
    .on_resume = on_resume,
    .on_pause = admit,
    .forget_counts = forget_counts,
    .flush = flush,
    .before_take = before_take,
    .add_notices = add_notices,
};
