/* Applies events and samples in the order of time, and unwinds each sample against its process as
 * it then was. */
#include "record/pipeline.h"

#include "base/hash.h"
#include "base/scope.h"
#include "base/text.h"
#include "process/moved_text.h"
#include "unwind/arch.h"

enum {
    CACHE_LINE_SIZE = 64,
    MAX_CORRECTIONS = 4, /* of the mappings, for one sample */
    PREFETCHED_PARTS = 3,
    PREFETCHED_BYTES = 8192,
};

static void note_mapping(void *switches, struct process *process, const struct mapping *mapping)
{
    stack_switch_maps_note_file(switches, mapping->origin->binary);
}

static const struct process_observer switch_observer = { .on_mapped = note_mapping };

static uint32_t describe_process(void *context, const struct process *process,
                                 struct buffer *cgroup)
{
    const struct pipeline *pipeline = context;
    cgroup_add_name_of_thread(&pipeline->cgroup_mounts, pipeline->label_hierarchy, process->pid,
                              cgroup);
    return pipeline->has_runs_at_once ? process->run : pipeline->run;
}

void pipeline_init(struct pipeline *pipeline, const struct mode_list *modes, struct mode_host host)
{
    host.tally = &pipeline->tally;
    host.find_waiting_tasks = runtimes_find_waiting_tasks;
    host.runtimes = &pipeline->runtimes;
    host.processes = &pipeline->processes;
    host.list_started = clients_list_started;
    host.clients = &pipeline->clients;
    modes_start(&pipeline->modes, modes, host);
    runtimes_start(&pipeline->runtimes,
                   (struct runtime_host){ &pipeline->processes, &pipeline->tally, host.programs,
                                          &pipeline->clients, &pipeline->target_reader });
    pipeline->runtimes.host.describe_process = describe_process;
    pipeline->runtimes.host.context = pipeline;
    processes_observe(&pipeline->processes, &switch_observer, &pipeline->switches);
    clients_init(&pipeline->clients, &pipeline->processes, &pipeline->tally, host.programs);
    otel_init(&pipeline->otel, &pipeline->processes, &pipeline->tally, host.programs);
    pipeline->unwinder = unwinder_new(runtimes_for_unwinder());
    cgroup_mounts_read(&pipeline->cgroup_mounts);
}

void pipeline_clear(struct pipeline *pipeline)
{
    modes_forget_counts(&pipeline->modes);
    tally_clear(&pipeline->tally, &pipeline->processes.origins);
    runtimes_forget_tally(&pipeline->runtimes);
    spans_forget_tally(&pipeline->clients.spans);
    map_free(&pipeline->kernel_sites);
    map_free(&pipeline->cgroup_names);
}

void pipeline_free(struct pipeline *pipeline)
{
    pipeline_clear(pipeline);
    processes_free(&pipeline->processes);
    modes_stop(&pipeline->modes);
    runtimes_stop(&pipeline->runtimes);
    otel_free(&pipeline->otel);
    clients_free(&pipeline->clients);
    event_log_clear(&pipeline->tally.events);
    sideband_free(&pipeline->sideband);
    cgroup_mounts_free(&pipeline->cgroup_mounts);
    code_reader_reset(&pipeline->code_reader);
    target_reader_free(&pipeline->target_reader);
    stack_switch_maps_free(&pipeline->switches);
    unwinder_free(pipeline->unwinder);
    vec_free(&pipeline->chunks);
    vec_free(&pipeline->frames);
    vec_free(&pipeline->frame_sites);
    vec_free(&pipeline->sites);
}

static uint32_t add_site(struct pipeline *pipeline, struct site site)
{
    return tally_add_site(&pipeline->tally, site, &pipeline->processes.origins);
}

/* Named at first sight, since a module or a BPF program may be gone by the end. */
static uint32_t kernel_site(struct pipeline *pipeline, uint64_t addr)
{
    bool is_new;
    struct map_entry *known = map_insert(&pipeline->kernel_sites, addr, &is_new);
    if (!is_new)
        return (uint32_t)known->value;
    /* "name+0x10/0x40 [module]". An address without a name is not kept: it would betray the
     * kernel's place. */
    const char *text = pipeline->name_kernel_addr(pipeline->context, addr);
    const char *offset = strstr(text, "+0x");
    char symbol[MAX_SYMBOL_SIZE] = "[unknown]";
    if (offset)
        snprintf(symbol, sizeof(symbol), "%.*s%s", (int)(offset - text), text,
                 strchrnul(offset, ' '));
    struct site site = { interner_add_text(&pipeline->tally.kernel_symbols, symbol),
                         .kind = SITE_KERNEL };
    known->value = add_site(pipeline, site);
    return (uint32_t)known->value;
}

static const char *kernel_name(const struct pipeline *pipeline, uint32_t site)
{
    return interner_bytes(&pipeline->tally.kernel_symbols,
                          (uint32_t)tally_site(&pipeline->tally, site)->addr);
}

/* The frames between a tracepoint and our BPF program are not the target's work. */
static bool is_tracing_frame(const char *name)
{
    static const char *const prefixes[] = { "bpf_prog_",        "bpf_trace_run",
                                            "bpf_trampoline_",  "bpf_get_stack",
                                            "__bpf_",           "__traceiter_",
                                            "call_trace_sock_", "mm_trace_rss_stat" };
    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    return false;
}

static void add_kernel_sites(struct pipeline *pipeline, const struct sample_record *record)
{
    bool from_tracepoint = mode_of(record->mode)->samples_at_hook;
    /* A call may end its function, so a caller is named by the byte before its return address. */
    bool was_interrupted = record->mode == TICK_MODE;
    for (uint32_t i = 0; i < record->kernel_depth; i++) {
        uint32_t site = kernel_site(pipeline, record->kernel_addrs[i] - !was_interrupted);
        const char *name = kernel_name(pipeline, site);
        was_interrupted = arch_is_interrupt_entry(name);
        if (pipeline->sites.len || !from_tracepoint || !is_tracing_frame(name))
            vec_push(&pipeline->sites, site);
    }
}

static struct site site_of_frame(const struct unwound_frame *frame)
{
    if (!frame->range)
        return (struct site){ .kind = SITE_UNMAPPED };
    return (struct site){ frame->addr - frame->range->bias, .origin = frame->range->tag,
                          SITE_CODE };
}

/* Returns the origin of the outermost frame. */
static uint32_t add_frame_sites(struct pipeline *pipeline)
{
    uint32_t last_origin = 0;
    pipeline->frame_sites.len = 0;
    vec_for_each(frame, &pipeline->frames) {
        struct site site = site_of_frame(frame);
        vec_push(&pipeline->frame_sites, site);
        last_origin = site.origin;
        pipeline->has_jit_frames |= frame->range && frame->range->is_jit;
    }
    tally_add_sites(&pipeline->tally, pipeline->frame_sites.items, pipeline->frame_sites.len,
                    &pipeline->processes.origins, &pipeline->sites);
    return last_origin;
}

static void gather_stack_bytes(struct pipeline *pipeline, const struct raw_sample *sample)
{
    const size_t header_size = offsetof(struct stack_part, bytes);
    pipeline->chunks.len = 0;
    for (size_t i = 0; i < sample->part_count; i++) {
        const struct ring_record *record = &sample->parts[i];
        const struct stack_part *part = (const void *)record->header;
        if (record->header->type == RECORD_STACK_PART && record->size > header_size)
            vec_push(&pipeline->chunks,
                     { part->start_addr, part->bytes, record->size - header_size });
    }
}

static const struct uprobe_state *find_uprobe_state(const struct raw_sample *sample)
{
    const size_t fixed_size = offsetof(struct uprobe_part, state.returns);
    for (size_t i = 0; i < sample->part_count; i++) {
        const struct ring_record *record = &sample->parts[i];
        const struct uprobe_part *part = (const void *)record->header;
        if (record->header->type == RECORD_UPROBE_PART && record->size >= fixed_size &&
            part->state.return_count == (record->size - fixed_size) / sizeof(*part->state.returns))
            return &part->state;
    }
    return NULL;
}

static void copy_name(char name[static TASK_NAME_SIZE], const char *from)
{
    memcpy(name, from, TASK_NAME_SIZE - 1);
    name[TASK_NAME_SIZE - 1] = '\0';
}

/* Sets `last_origin` to that of the outermost frame. */
static enum stack_end add_user_sites(struct pipeline *pipeline, const struct raw_sample *sample,
                                     uint32_t *last_origin)
{
    const struct sample_record *record = sample->record;
    int64_t time_ns = (int64_t)record->header.time_ns;
    char name[TASK_NAME_SIZE];
    copy_name(name, record->process_name);
    struct process *process = processes_resolve(&pipeline->processes, &record->id, name, time_ns);
    gather_stack_bytes(pipeline, sample);
    struct unwind_input input = {
        .snapshot = &record->user,
        .chunks = pipeline->chunks.items,
        .chunk_count = pipeline->chunks.len,
        .memory = code_reader_for(&pipeline->code_reader, record),
        .uprobes = find_uprobe_state(sample),
        .code = space_code_at(&process->space, time_ns),
        .contexts = pipeline->runtimes.states,
    };
    enum stack_end end = unwinder_walk(pipeline->unwinder, &input, &pipeline->frames);
    for (int i = 0;
         i < MAX_CORRECTIONS && moved_text_correct(&pipeline->processes, process, &record->user,
                                                   &pipeline->frames, time_ns);
         i++) {
        input.code = space_code_at(&process->space, time_ns);
        end = unwinder_walk(pipeline->unwinder, &input, &pipeline->frames);
    }
    if (end == STACK_SWITCHED)
        stack_switch_maps_learn(&pipeline->switches, &record->user, &pipeline->frames);
    *last_origin = add_frame_sites(pipeline);
    if (pipeline->has_jit_frames)
        pipeline->jit_time_ns = runtimes_date_code(&pipeline->runtimes, process, time_ns);
    struct user_stack stack = { process, &pipeline->frames, end, &pipeline->sites, time_ns };
    runtimes_interleave(&pipeline->runtimes, &stack);
    return stack.end;
}

static bool is_of_shell(const struct pipeline *pipeline, const struct sample_record *record)
{
    return pipeline->starts_with_shell && record->id.exec_count <= pipeline->shell_exec_count;
}

static uint32_t add_stack(struct pipeline *pipeline, const struct raw_sample *sample)
{
    const struct sample_record *record = sample->record;
    enum stack_end end = STACK_WHOLE;
    uint32_t last_origin = 0;
    pipeline->sites.len = 0;
    pipeline->has_jit_frames = false;
    add_kernel_sites(pipeline, record);
    /* The shell is in no output, so its files are not to be named or advised about. */
    if (is_of_shell(pipeline, record))
        return tally_add_stack(&pipeline->tally, pipeline->sites.items, pipeline->sites.len);
    /* Frames between the two stacks would be missing, so the leaf end alone is kept. */
    if (record->kernel_depth >= pipeline->max_kernel_depth)
        end = STACK_TOO_DEEP;
    else if (record->flags & SAMPLE_HAS_USER_STACK)
        end = add_user_sites(pipeline, sample, &last_origin);
    else if (!pipeline->sites.len)
        end = STACK_UNREADABLE;
    vec_drop_first(&pipeline->sites,
                   modes_count_own_frames(&pipeline->modes, record->mode, &pipeline->sites));
    if (end != STACK_WHOLE)
        vec_push(&pipeline->sites, add_site(pipeline, (struct site){ .kind = SITE_TRUNCATED }));
    uint32_t stack =
        pipeline->has_jit_frames
            ? tally_add_dated_stack(&pipeline->tally, &pipeline->sites, pipeline->jit_time_ns,
                                    pipeline->jit_time_ns != (int64_t)record->header.time_ns)
            : tally_add_stack(&pipeline->tally, pipeline->sites.items, pipeline->sites.len);
    tally_count(&pipeline->tally, stack, sample_weight(record), end, last_origin,
                &pipeline->processes.origins);
    return stack;
}

static const char *cgroup_name(struct pipeline *pipeline, uint64_t id, uint64_t v1_id, uint32_t tid)
{
    bool is_new;
    struct map_entry *known = map_insert(&pipeline->cgroup_names, id ^ v1_id << 32, &is_new);
    if (is_new) {
        AUTO(buffer_free) struct buffer name = { 0 };
        struct cgroup_ids ids = { id, v1_id, pipeline->label_hierarchy };
        cgroup_add_name(&pipeline->cgroup_mounts, ids, tid, &name);
        known->pointer = (char *)tally_add_text(&pipeline->tally, buffer_text(&name), name.len);
    }
    return known->pointer;
}

static const char *task_name(struct pipeline *pipeline, const char *name)
{
    return tally_add_task_name(&pipeline->tally, name, strnlen(name, TASK_NAME_SIZE));
}

static void add_sent_labels(struct pipeline *pipeline, const struct raw_sample *sample,
                            struct context *context)
{
    for (size_t i = 0; i < sample->part_count; i++)
        if (sample->parts[i].header->type == RECORD_LABEL_PART)
            target_labels_add_part(&pipeline->tally.target_labels, context,
                                   cursor_over(sample->parts[i].header, sample->parts[i].size));
}

static void set_identity(struct pipeline *pipeline, const struct sample_record *record,
                         uint32_t run, struct context *context)
{
    context->thread = hash_u64(record->thread_start_ns) + record->id.tid;
    context_set_text(context, LABEL_PROCESS, task_name(pipeline, record->process_name));
    context_set_text(context, LABEL_THREAD, task_name(pipeline, record->thread_name));
    context_set_text(
        context, LABEL_CGROUP,
        cgroup_name(pipeline, record->cgroup_id, record->v1_cgroup_id, record->id.tid));
    context_set_number(context, LABEL_PID, record->id.pid);
    context_set_number(context, LABEL_TID, record->id.tid);
    if (run)
        context_set_number(context, LABEL_RUN, run);
    if (is_of_shell(pipeline, record))
        context_set_text(context, LABEL_SHELL, "yes");
}

static uint32_t add_context(struct pipeline *pipeline, const struct raw_sample *sample,
                            uint32_t run)
{
    const struct sample_record *record = sample->record;
    /* Most of it stays unused, and is not worth zeroing. */
    struct context context;
    context.label_count = 0;
    set_identity(pipeline, record, run, &context);
    modes_label(&pipeline->modes, record, &context);
    runtimes_label(&pipeline->runtimes, record, &context);
    add_sent_labels(pipeline, sample, &context);
    otel_label_sample(&pipeline->otel, sample, &context);
    clients_label_sample(&pipeline->clients, sample, &context);
    return tally_add_context(&pipeline->tally, &context);
}

static uint32_t run_of(const struct pipeline *pipeline, uint32_t pid)
{
    return pipeline->has_runs_at_once ? processes_run_of(&pipeline->processes, pid) : pipeline->run;
}

static void add_sample(struct pipeline *pipeline, const struct raw_sample *sample)
{
    const struct sample_record *record = sample->record;
    if (!modes_want_sample(&pipeline->modes, record) ||
        !clients_admit(&pipeline->clients, record->id.pid))
        return;
    uint32_t run = run_of(pipeline, record->id.pid);
    /* After records of forks were lost, a process may be of either command. */
    if (pipeline->has_runs_at_once && !run) {
        pipeline->tally.counts.lost += record->mode == TICK_MODE ? sample_weight(record) : 0;
        return;
    }
    struct tally_entry entry = { .time_ns = (int64_t)record->header.time_ns };
    runtimes_begin_sample(&pipeline->runtimes, sample, &pipeline->frames);
    if (!(record->flags & (SAMPLE_WITHOUT_STACKS | SAMPLE_SAME_STACKS)))
        entry.stack = add_stack(pipeline, sample);
    entry.context = add_context(pipeline, sample, run);
    modes_on_sample(&pipeline->modes, record, entry);
}

static void note_exec(struct pipeline *pipeline, const struct exec_record *record)
{
    struct process *process =
        processes_resolve(&pipeline->processes, &record->id, NULL, (int64_t)record->header.time_ns);
    if (!pipeline->shell_exec_count || record->id.exec_count < pipeline->shell_exec_count)
        pipeline->shell_exec_count = record->id.exec_count;
    if (!record->is_first)
        return;
    /* A new container's root and group may not outlive its first process. */
    process_refresh_root(process);
    cgroup_name(pipeline, record->cgroup_id, record->v1_cgroup_id, record->id.tid);
}

static void add_client_record(struct pipeline *pipeline, struct ring_record ring_record)
{
    const struct client_record *record = (const void *)ring_record.header;
    processes_resolve(&pipeline->processes, &record->id, NULL, (int64_t)record->header.time_ns);
    struct context context;
    context.label_count = 0;
    if (record->kind == CLIENT_BEGIN || record->kind == CLIENT_MARK) {
        struct sample_record like = { .id = record->id,
                                      .cgroup_id = record->cgroup_id,
                                      .v1_cgroup_id = record->v1_cgroup_id };
        memcpy(like.process_name, record->process_name, TASK_NAME_SIZE);
        memcpy(like.thread_name, record->thread_name, TASK_NAME_SIZE);
        set_identity(pipeline, &like, run_of(pipeline, record->id.pid), &context);
    }
    clients_on_record(&pipeline->clients, ring_record, &context);
}

static bool is_complete_sample(struct ring_record record)
{
    const size_t fixed_size = offsetof(struct sample_record, kernel_addrs);
    const struct sample_record *sample = (const void *)record.header;
    return record.size >= fixed_size &&
           sample->kernel_depth == (record.size - fixed_size) / sizeof(uint64_t);
}

static void add_item(struct pipeline *pipeline, const struct ring_batch *batch,
                     const struct ring_item *item)
{
    const void *record = item->record.header;
    uint32_t type = item->record.header->type;
    if (type == RECORD_EXEC && item->record.size == sizeof(struct exec_record)) {
        note_exec(pipeline, record);
    } else if (type == RECORD_EXIT && item->record.size == sizeof(struct exit_record)) {
        if (pipeline->cpu_time)
            cpu_time_note_exit(pipeline->cpu_time, record);
    } else if (type == RECORD_OWN_PID && item->record.size == sizeof(struct own_pid_record)) {
        const struct own_pid_record *own = record;
        processes_set_own_pid(&pipeline->processes, own->pid, own->own_pid);
    } else if (type == RECORD_CLIENT &&
               item->record.size >= offsetof(struct client_record, event)) {
        add_client_record(pipeline, item->record);
    } else if (type == RECORD_SAMPLE && is_complete_sample(item->record)) {
        const struct ring_record *parts =
            item->part_count ? &batch->parts.items[item->first_part] : NULL;
        add_sample(pipeline, &(struct raw_sample){ record, parts, item->part_count });
    } else if (type == RECORD_SAMPLE) {
        pipeline->tally.counts.lost++;
    } else {
        modes_on_piece(&pipeline->modes, item->record);
        runtimes_on_piece(&pipeline->runtimes, item->record);
    }
}

/* GCC would drop a call to these two, as having no effect. */
__attribute__((always_inline)) static inline void prefetch_record(struct ring_record record)
{
    for (size_t offset = 0; offset < record.size && offset < PREFETCHED_BYTES;
         offset += CACHE_LINE_SIZE)
        __builtin_prefetch((const char *)record.header + offset, 0, 0);
}

/* The walk reads a stack's words one after another, each of which would miss the cache. */
__attribute__((always_inline)) static inline void prefetch_item(const struct ring_batch *batch,
                                                                const struct ring_item *item)
{
    prefetch_record(item->record);
    for (uint32_t i = 0; i < item->part_count && i < PREFETCHED_PARTS; i++)
        prefetch_record(batch->parts.items[item->first_part + i]);
}

void pipeline_feed(struct pipeline *pipeline, const struct ring_batch *batch, int64_t now_ns)
{
    processes_begin_round(&pipeline->processes, now_ns);
    code_reader_reset(&pipeline->code_reader);
    target_reader_begin_round(&pipeline->target_reader, now_ns);
    sideband_sort(&pipeline->sideband);
    vec_for_each(item, &batch->items) {
        sideband_apply_until(&pipeline->sideband, item->time_ns, &pipeline->processes);
        if (item + 1 < batch->items.items + batch->items.len)
            prefetch_item(batch, item + 1);
        add_item(pipeline, batch, item);
    }
    /* Later events wait, since samples from before them may not have been in the rings yet. */
    sideband_apply_until(&pipeline->sideband, now_ns, &pipeline->processes);
    sideband_release(&pipeline->sideband);
    processes_end_round(&pipeline->processes);
}
