/* Heap: sampled allocations, paired with their frees. */
#include "mode/mode.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/param.h>

#include <mode/heap.skel.h>

#include "arch_kernels.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/units.h"
#include "kernel/probes.h"
#include "mode/heap_coverage.h"
#include "mode/heap_files.h"
#include "mode/heap_ledger.h"
#include "profile/facts.h"
#include "profile/moment.h"
#include "profile/notices.h"

#define PROBE_COST_NOTICE                                                                         \
    "a target runs without hotwalk's library, so its allocator is probed: each malloc with its "  \
    "free takes about 30 microseconds, which can slow it a hundredfold; to avoid that, start it " \
    "with libhotwalk.so in LD_PRELOAD"

enum {
    MAX_WRAPPER_DEPTH = 16, /* frames from a probe to the outermost wrapper */
    MIN_UNEXPLAINED_BYTES = 64 << 20,
};

/* Above any address space, and low enough for the sum of MAX_HEAP_BLOCKS. */
#define MAX_WEIGHT (UINT64_C(1) << 45)

struct heap {
    const struct mode_host *host;
    struct heap_control *control;
    int blocks_fd;
    struct heap_ledger ledger;
    struct heap_coverage coverage;

    uint64_t reconciled_frees; /* of control->lost_frees */
    int64_t reconciled_ns;
    int64_t all_ended_ns;  /* of the first take that found no process left; or 0 */
    int64_t start_unix_ns; /* of the first slice */
    double fraction;       /* of an allocation, which goes to the next sample */
    bool probes_allocators;

    /* Of the next profile. */
    bool has_samples, is_paused, has_unrecorded_time;
};

static bool is_live(void *context, struct heap_key key, uint64_t id, bool forgets)
{
    const struct heap *heap = context;
    uint64_t found = 0;
    int result = forgets ? bpf_map_lookup_and_delete_elem(heap->blocks_fd, &key, &found)
                         : bpf_map_lookup_elem(heap->blocks_fd, &key, &found);
    return result == 0 && found == id;
}

static void make_up_for_lost_frees(struct heap *heap, int64_t time_ns)
{
    uint64_t lost = __atomic_load_n(&heap->control->lost_frees, __ATOMIC_ACQUIRE);
    if (lost == heap->reconciled_frees)
        return;
    heap->reconciled_frees = lost;
    heap_ledger_reconcile(&heap->ledger, time_ns);
    heap->reconciled_ns = clock_monotonic_ns();
}

static void on_sample(struct mode_instance *mode, const struct sample_record *record,
                      struct tally_entry entry)
{
    struct heap *heap = mode->state;
    struct heap_sample block = record->heap;
    block.weight = MIN(block.weight, MAX_WEIGHT);
    heap->has_samples = true;
    heap->fraction += (double)block.weight / (double)MAX(block.size, 1);
    int64_t count = (int64_t)heap->fraction;
    heap->fraction -= (double)count;
    int64_t *values = tally_values(mode->host->tally, entry) + mode->first_value;
    values[HEAP_ALLOCATED] = value_add(values[HEAP_ALLOCATED], (int64_t)block.weight);
    values[HEAP_ALLOCATIONS] = value_add(values[HEAP_ALLOCATIONS], count);
    if (!block.id)
        return;
    /* First drop the blocks whose frees were lost, or they would make a false peak with this one.
     */
    if (entry.time_ns > heap->reconciled_ns)
        make_up_for_lost_frees(heap, entry.time_ns);
    if (entry.time_ns > heap->reconciled_ns ||
        is_live(heap, (struct heap_key){ block.space, block.addr }, block.id, false))
        heap_ledger_add(&heap->ledger, &block, record->id.pid, entry);
}

static void on_piece(struct mode_instance *mode, struct ring_record piece)
{
    struct heap *heap = mode->state;
    const struct heap_record *record = (const void *)piece.header;
    if (piece.size != sizeof(*record))
        return;
    if (record->event == HEAP_EVENT_EXIT)
        heap_ledger_end_process(&heap->ledger, record->pid, (int64_t)record->header.time_ns, false);
    else if (record->event == HEAP_EVENT_BLIND)
        heap_coverage_note_blindness(&heap->coverage, record->pid, record->id);
    else
        heap_ledger_remove(&heap->ledger, record);
}

/* A stack is to end in the code that asked for memory, and not in the allocator or our wrappers. */
static size_t count_own_frames(struct mode_instance *mode, const uint32_t *sites, size_t count)
{
    const struct tally *tally = mode->host->tally;
    const struct site *leaf = count > 1 ? tally_site(tally, sites[0]) : NULL;
    if (!leaf || leaf->kind != SITE_CODE)
        return 0;
    const struct origin *origin = map_pointer(&tally->origins, leaf->origin);
    const struct heap_file *file = origin->binary ? heap_file_of(origin->binary) : NULL;
    if (!file || file->is_libc || !(file->is_library || file->is_allocator))
        return file && file->is_allocator;
    size_t own = 1;
    for (size_t i = 1; i < MIN(count - 1, MAX_WRAPPER_DEPTH); i++) {
        const struct site *site = tally_site(tally, sites[i]);
        if (site->kind == SITE_RUNTIME)
            break;
        if (site->kind == SITE_CODE && site->origin == leaf->origin)
            own = i + 1;
    }
    return own;
}

static void note_mapping(void *context, struct process *process, const struct mapping *mapping)
{
    struct heap *heap = context;
    const struct control *control = heap->host->programs->control;
    heap->coverage.may_probe_allocators =
        !heap->host->preload && control->target_kind != TARGET_ALL;
    heap->has_unrecorded_time |= heap->host->preload && !control->recording;
    heap_coverage_note_mapping(&heap->coverage, process, mapping);
}

static void note_fork(void *context, struct process *child, struct process *parent)
{
    heap_coverage_note_fork(&((struct heap *)context)->coverage, child->pid, parent->pid);
}

static void note_end(void *context, struct process *process, int64_t time_ns, bool by_exec)
{
    struct heap *heap = context;
    heap_ledger_end_process(&heap->ledger, process->pid, time_ns, by_exec);
    heap_coverage_note_end(&heap->coverage, process->pid);
}

static void note_gone(void *context, struct process *process)
{
    note_end(context, process, clock_monotonic_ns(), false);
}

static const struct process_observer observer = {
    .on_mapped = note_mapping,
    .on_forked = note_fork,
    .on_ended = note_end,
    .detach_process = note_gone,
};

static void choose_sampler_sites(void *context, struct origin *file, vec_probe_site *sites)
{
    if (heap_file_of(file->binary)->has_sampler)
        heap_file_add_sampler_sites(file->binary, sites);
}

static void choose_allocator_sites(void *context, struct origin *file, vec_probe_site *sites)
{
    const struct heap *heap = context;
    if (heap->coverage.may_probe_allocators && heap_file_of(file->binary)->is_allocator)
        heap_file_add_allocator_sites(file->binary, sites);
}

static bool wants_allocator_probes(void *context, uint32_t pid)
{
    struct heap *heap = context;
    if (!heap_coverage_wants_probes(&heap->coverage, pid))
        return false;
    if (!heap->probes_allocators && heap->host->warn)
        heap->host->warn(PROBE_COST_NOTICE);
    heap->probes_allocators = true;
    return true;
}

static const struct probe_client sampler_client = {
    .subject = "allocations",
    .object = heap_bpf__elf_bytes,
    .program = "hotwalk_heap",
    .choose = choose_sampler_sites,
};

static const struct probe_client allocator_client = {
    .subject = "allocations",
    .object = heap_bpf__elf_bytes,
    .program = "hotwalk_heap",
    .choose = choose_allocator_sites,
    .wants_process = wants_allocator_probes,
};

static int load(struct mode_instance *mode)
{
    struct heap *heap = mode->state;
    const struct mode_host *host = heap->host = mode->host;
    int result = programs_add_object(host->programs, heap_bpf__elf_bytes, NULL, NULL);
    if (result < 0)
        return result;
    void *control = mmap(NULL, sizeof(*heap->control), PROT_READ | PROT_WRITE, MAP_SHARED,
                         programs_map_fd(host->programs, "heap_control"), 0);
    if (control == MAP_FAILED)
        return -errno;
    heap->control = control;
    heap->blocks_fd = programs_map_fd(host->programs, "heap_blocks");
    heap->ledger = (struct heap_ledger){ host->tally, is_live, heap };
    processes_observe(host->processes, &observer, heap);
    probes_add_client(host->probes, &sampler_client, heap);
    probes_add_client(host->probes, &allocator_client, heap);
    return 0;
}

static int start(struct mode_instance *mode, struct error *err)
{
    const struct mode_host *host = mode->host;
    return host->preload ? probes_add_private_file(host->probes,
                                                   preload_path(host->preload, PRELOAD_HEAP), err)
                         : 0;
}

static void on_suspend(struct mode_instance *mode)
{
    probes_suspend_client(mode->host->probes, &sampler_client, !mode->is_on);
}

static void forget_counts(struct mode_instance *mode)
{
    struct heap *heap = mode->state;
    heap_coverage_forget_gaps(&heap->coverage);
    /* A continuous recording keeps its live blocks, and so the counts of the bytes that it missed.
     */
    if (mode->is_continuous)
        return;
    heap_ledger_clear(&heap->ledger);
    heap->has_samples = heap->has_unrecorded_time = false;
    if (heap->control)
        heap->control->lost_bytes = heap->control->crowded_bytes = heap->control->missed_bytes = 0;
}

static void free_state(struct mode_instance *mode)
{
    struct heap *heap = mode->state;
    heap_ledger_clear(&heap->ledger);
    heap_coverage_free(&heap->coverage);
    if (heap->control)
        munmap(heap->control, sizeof(*heap->control));
}

static void on_pause(struct mode_instance *mode)
{
    ((struct heap *)mode->state)->is_paused = true;
}

static void on_resume(struct mode_instance *mode, int64_t resumed_ns)
{
    struct heap *heap = mode->state;
    heap->has_unrecorded_time |= heap->is_paused;
    heap->is_paused = false;
}

/* A command that is then ended may free everything, which must not hide what it held. */
static void on_end(struct mode_instance *mode)
{
    struct heap *heap = mode->state;
    __atomic_store_n(&heap->control->is_frozen, true, __ATOMIC_SEQ_CST);
    int64_t ended_ns = clock_monotonic_ns();
    mode->host->drain(mode->host->context);
    heap_ledger_end_all(&heap->ledger, ended_ns);
    heap->control->is_frozen = false;
    heap->is_paused = false;
}

/* Whether a command has just ended, so that the recording is about to. Only then does what ended
 * processes left count as live: otherwise it would grow with every process that a service runs. */
static bool is_ending(struct heap *heap, int64_t now_ns)
{
    const int64_t patience_ns = 2 * NS_PER_SECOND;
    heap->all_ended_ns = heap->all_ended_ns ?: now_ns;
    if (heap->host->preload && !heap->ledger.spaces.len &&
        (heap->is_paused || now_ns - heap->all_ended_ns < patience_ns))
        return true;
    heap->all_ended_ns = 0;
    return false;
}

static void before_take(struct mode_instance *mode, int64_t flushed_ns)
{
    struct heap *heap = mode->state;
    make_up_for_lost_frees(heap, flushed_ns);
    if (mode->is_continuous && !is_ending(heap, flushed_ns))
        heap_ledger_forget_ended(&heap->ledger);
    heap_ledger_put(&heap->ledger, mode->first_value);
}

static void on_named(struct mode_instance *mode, const struct tally_names *names,
                     struct profile *profile)
{
    struct heap *heap = mode->state;
    if (!mode->is_continuous)
        return;
    heap_ledger_carry_over(&heap->ledger, names->stacks, names->label_sets, profile);
    heap->start_unix_ns = heap->start_unix_ns ?: profile->start_unix_ns;
    AUTO(buffer_free) struct buffer start = { 0 };
    moment_spell(heap->start_unix_ns, &start);
    profile_set_fact(profile, FACT_LIVE_SINCE, buffer_text(&start));
}

static void after_take(struct mode_instance *mode)
{
    heap_ledger_restate(&((struct heap *)mode->state)->ledger, clock_monotonic_ns());
}

/* This finds any allocator that is not seen, once it holds enough to matter. */
static bool explain_resident_size(const struct heap *heap, struct profile *profile)
{
    int64_t resident = heap_coverage_resident_growth(&heap->coverage);
    vec_for_each(run, &profile->runs)
        resident = MAX(resident, run->peak_bytes);
    int64_t peak = heap->ledger.highest_peak;
    if (heap->has_unrecorded_time || resident - MIN_UNEXPLAINED_BYTES < value_add(peak, peak))
        return false;
    notices_printf(
        profile,
        "resident memory grew by %s, but the heap that was seen held at most %s, so a leak in "
        "mappings or in a private allocator would not show; --mode memory shows what made it grow",
        units_bytes((double)resident).text, units_bytes((double)peak).text);
    return true;
}

static void add_shortfall(struct profile *profile, const char *metrics, uint64_t bytes,
                          const char *why)
{
    if (bytes)
        notices_printf(profile, "%s may lack up to %s, as %s", metrics,
                       units_bytes((double)bytes).text, why);
}

static void add_notices(struct mode_instance *mode, struct profile *profile)
{
    struct heap *heap = mode->state;
    if (heap->probes_allocators)
        profile_add_notice(profile, PROBE_COST_NOTICE);
    add_shortfall(profile, "allocated, live and heap_peak", heap->control->lost_bytes,
                  "samples of allocations were lost; try a larger --ring-size");
    add_shortfall(profile, "live and heap_peak", heap->control->crowded_bytes,
                  "over 131,072 sampled blocks were live at once; record fewer processes, or "
                  "raise HOTWALK_HEAP_INTERVAL if it is set");
    add_shortfall(profile, "allocated, live and heap_peak", heap->control->missed_bytes,
                  "the allocator returned from places that have no probe; start the target with "
                  "libhotwalk.so in LD_PRELOAD");
    if (!heap_coverage_add_notices(&heap->coverage, profile) &&
        !explain_resident_size(heap, profile) && !heap->has_samples && !mode->is_continuous)
        profile_add_notice(profile, "no allocation was sampled, which does not rule out a leak; "
                                    "record while the target works, keep libhotwalk.so before "
                                    "any allocator in LD_PRELOAD, or use --mode memory if it "
                                    "does not call malloc");
}

const struct mode heap_mode = {
    .name = "heap",
    .needs = { ARCH_OLDEST_KERNEL },
    .metrics = { [HEAP_LIVE] = { "live", "bytes", METRIC_OWN_LEVEL },
                 [HEAP_ALLOCATED] = { "allocated", "bytes" },
                 [HEAP_ALLOCATIONS] = { "allocations", "count" },
                 [HEAP_PEAK] = { "heap_peak", "bytes", METRIC_OWN_LEVEL } },
    .preloads = PRELOAD_HEAP,
    .state_size = sizeof(struct heap),
    .load = load,
    .start = start,
    .free_state = free_state,
    .on_suspend = on_suspend,
    .count_own_frames = count_own_frames,
    .on_sample = on_sample,
    .on_piece = on_piece,
    .on_resume = on_resume,
    .on_pause = on_pause,
    .on_end = on_end,
    .before_take = before_take,
    .on_named = on_named,
    .after_take = after_take,
    .forget_counts = forget_counts,
    .add_notices = add_notices,
};
