/* Calls: how often native functions, system calls and USDT probes are reached. --count adds it. */
#include "mode/mode.h"

#include <bpf/libbpf.h>
#include <inttypes.h>
#include <sys/mman.h>

#include <mode/calls.skel.h>

#include "base/alloc.h"
#include "count/edges.h"

#define SWEEP_INTERVAL_NS (100 * NS_PER_MS)

struct calls {
    struct callees callees;
    struct edges edges;
    bool has_syscalls, has_probes;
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

static bool wants_program(const void *context, const struct btf *kernel,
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
    calls->callees = (struct callees){ counting, host->symbolizer, &host->processes->origins,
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
    callees_stop(&calls->callees);
}

static int check(struct mode_instance *mode, struct error *err)
{
    return callees_check(&((struct calls *)mode->state)->callees, err);
}

static void on_suspend(struct mode_instance *mode)
{
    struct calls *calls = mode->state;
    calls->edges.settings->is_on = mode->host->counting->is_on = mode->is_on;
    edges_collect(&calls->edges, false);
    probes_suspend_client(mode->host->probes, &client, !mode->is_on);
}

static void on_sample(struct mode_instance *mode, const struct sample_record *record,
                      struct tally_entry entry)
{
    edges_add_sample(&((struct calls *)mode->state)->edges, record, entry);
}

static void work(struct mode_instance *mode)
{
    edges_sweep(&((struct calls *)mode->state)->edges, mode->host->drain, mode->host->context);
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
        AUTO_FREE char *text = alloc_printf(
            "%" PRIu64 " calls are counted without their caller, as there were too many callers at "
            "once; count fewer functions, or raise --ring-size",
            calls->edges.without_caller);
        profile_add_notice(profile, text);
    }
    if (counting->skews_times)
        profile_add_notice(profile,
                           "counting slows each counted call, so the times are skewed; for a "
                           "command, 'record --repeat 1' takes them from a second, uncounted run");
    AUTO(buffer_free) struct buffer patterns = { 0 };
    vec_for_each(pattern, &counting->patterns)
        buffer_printf(&patterns, "%s%s", patterns.len ? " " : "", pattern->text);
    profile_set_fact(profile, FACT_COUNTED, buffer_text(&patterns));
    if (counting->has_sampled_stacks)
        profile_set_fact(profile, FACT_CALL_STACKS, "sampled above each caller");
    counting->has_sampled_stacks = false;
    calls->edges.without_caller = 0;
}

const struct mode calls_mode = {
    .name = "calls",
    .needs = { 5, 15 },
    .metrics = { { METRIC_CALLS, "count" } },
    .state_size = sizeof(struct calls),
    .load = load,
    .free_state = free_state,
    .check = check,
    .on_suspend = on_suspend,
    .on_sample = on_sample,
    .work = work,
    .flush = flush,
    .before_take = before_take,
    .add_notices = add_notices,
};
