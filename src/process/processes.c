/* Applies forks, execs, mappings and exits, and falls back on /proc where they do not tell all. */
#include "process/processes.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/scope.h"
#include "base/text.h"
#include "process/moved_text.h"

/* A dead process's last samples may still be on their way. */
#define DEAD_PROCESS_LIFETIME_NS (20 * NS_PER_MS)
#define EVICTION_INTERVAL_NS (2 * NS_PER_SECOND)

enum {
    /* Enough for a program's start. A stranger with more is read from /proc if it becomes a target.
     */
    MAX_DEFERRED_MAPPINGS = 8,
};

static void drop_deferred(struct process *process)
{
    vec_for_each(deferred, &process->deferred)
        free((char *)deferred->report.path);
    vec_free(&process->deferred);
}

static void forget_program(struct processes *processes, struct process *process)
{
    space_free(&process->space, &processes->origins);
    sweep_free(&process->sweep);
    process->may_have_copies = false;
    drop_deferred(process);
    for (size_t i = 0; i < ARRAY_LEN(process->jit_origins); i++)
        origins_unref(&processes->origins, take_pointer(process->jit_origins[i]));
    process->is_identified = process->is_incomplete = process->leader_has_exited = false;
    process->first_stack_top = 0;
    process->seeded_ns = process->dead_since_ns = 0;
    process->tid = process->pid;
}

static void process_free(struct processes *processes, struct process *process)
{
    if (!process)
        return;
    forget_program(processes, process);
    NOTIFY_OBSERVERS(&processes->observers, detach_process, process);
    root_unref(process->root);
    free(process);
}

void processes_free(struct processes *processes)
{
    map_for_each(entry, &processes->by_pid)
        process_free(processes, entry->pointer);
    map_free(&processes->by_pid);
    origins_free(&processes->origins);
    vec_free(&processes->observers);
}

void processes_observe(struct processes *processes, const struct process_observer *observer,
                       void *context)
{
    vec_push(&processes->observers, { observer, context });
    processes->origins.observers = &processes->observers;
}

static struct process *find(const struct processes *processes, uint32_t pid)
{
    return map_pointer(&processes->by_pid, pid);
}

static struct process *replace(struct processes *processes, uint32_t pid)
{
    struct map_entry *entry = map_insert(&processes->by_pid, pid, NULL);
    process_free(processes, entry->pointer);
    struct process *process = alloc_one(struct process);
    process->pid = process->tid = pid;
    process->may_have_ended = processes->gap_until_ns >= processes->origins.round_ns;
    entry->pointer = process;
    return process;
}

void processes_forget(struct processes *processes, uint32_t pid)
{
    process_free(processes, find(processes, pid));
    map_remove(&processes->by_pid, pid);
}

void process_refresh_root(struct process *process)
{
    struct root *fresh = root_of_process((pid_t)process->tid);
    if (!fresh)
        return;
    root_unref(process->root);
    process->root = fresh;
}

/* A new reference to the origin of the process's private, or shared, generated code. */
static struct origin *jit_origin(struct processes *processes, struct process *process,
                                 bool is_shared)
{
    struct origin **origin = &process->jit_origins[is_shared];
    if (!*origin) {
        *origin = origins_new_jit(&processes->origins, process->name);
        (*origin)->is_shared = is_shared;
        NOTIFY_OBSERVERS(&processes->observers, on_jit_origin, process, *origin);
    }
    return origin_ref(*origin);
}

static struct origin *origin_of(struct processes *processes, struct process *process,
                                const struct mapping_report *report, int64_t time_ns)
{
    /* perf's records cut the last of these short. */
    static const char *const kernel_pages[] = { "[vdso]", "[vsyscall]", "[uprobes]",
                                                "[uprobes-trampo" };
    for (size_t i = 0; !report->inode && i < ARRAY_LEN(kernel_pages); i++)
        if (text_starts_with(report->path, kernel_pages[i]))
            return origins_of_special(&processes->origins, report);
    if (!report->inode || text_starts_with(report->path, "/dev/zero") ||
        text_starts_with(report->path, "/anon_hugepage"))
        return jit_origin(processes, process, report->is_shared);

    struct origin_access access = { process->tid, &process->root, time_ns };
    struct origin *file = origins_of_file(&processes->origins, report, &access);
    if (!file->is_not_elf)
        return file;
    /* Some runtimes map their code twice through a memfd, once to write and once to run. */
    origins_unref(&processes->origins, file);
    return jit_origin(processes, process, report->is_shared);
}

static bool is_claimed(const struct processes *processes, struct process *process,
                       const struct mapping_report *report, int64_t time_ns)
{
    vec_for_each(observer, &processes->observers)
        if (observer->calls->claim_mapping &&
            observer->calls->claim_mapping(observer->context, process, report, time_ns))
            return true;
    return false;
}

/* `time_ns` is when the mapping was made, or 0 for one that /proc shows now. */
static void add_mapping(struct processes *processes, struct process *process,
                        const struct mapping_report *report, int64_t time_ns)
{
    if (report->start_addr >= report->end_addr || is_claimed(processes, process, report, time_ns))
        return;
    struct mapping mapping = { report->start_addr,
                               report->end_addr,
                               report->file_offset,
                               origin_of(processes, process, report, time_ns),
                               time_ns ?: process->seeded_ns,
                               .is_writable = report->is_writable };
    struct mapping *placed = space_add(&process->space, &processes->origins, mapping);
    if (placed->is_contested && !time_ns)
        space_trust_from(&process->space, placed, process->seeded_ns);
    else if (placed->is_contested && time_ns < processes->gap_until_ns)
        space_trust_from(&process->space, placed, INT64_MAX);
    process->may_have_copies |= placed->covered != NULL;
    if (placed->origin->binary)
        NOTIFY_OBSERVERS(&processes->observers, on_mapped, process, placed);
}

struct seeding {
    struct processes *processes;
    struct process *process;
    bool may_have_copies;
};

static void add_seeded_mapping(struct seeding *seeding, const struct mapping_report *report)
{
    add_mapping(seeding->processes, seeding->process, report, 0);
    const struct mapping *added = space_find(&seeding->process->space, report->start_addr);
    seeding->may_have_copies |=
        added && origin_may_be_copy(added->origin) && added->origin->path[0] != '[';
}

static void read_from_procfs(struct processes *processes, struct process *process)
{
    process->is_incomplete = false;
    struct proc_stat stat;
    uint32_t tid = procfs_live_thread(process->pid, &stat);
    process->may_have_ended = !tid;
    process->leader_has_exited |= tid && tid != process->pid;
    /* With another stack it is another program by now, whose mappings would give wrong names. */
    if (!tid || (process->first_stack_top && process->first_stack_top != stat.first_stack_top))
        return;
    process->first_stack_top = stat.first_stack_top;
    process->tid = tid;
    process->seeded_ns = clock_monotonic_ns();
    snprintf(process->name, sizeof(process->name), "%.*s", TASK_NAME_SIZE - 1, stat.name);
    process_refresh_root(process);
    /* A child has its parent's stack until it executes a program. */
    struct process *parent = find(processes, stat.parent_pid);
    if (parent && parent->first_stack_top == stat.first_stack_top)
        NOTIFY_OBSERVERS(&processes->observers, on_forked, process, parent);
    struct seeding seeding = { processes, process };
    AUTO(proc_maps_free) struct proc_maps maps = { 0 };
    procfs_read_maps(tid, &maps);
    vec_for_each(report, &maps.list) {
        if (report->is_code)
            add_seeded_mapping(&seeding, report);
        else
            NOTIFY_OBSERVERS(&processes->observers, on_data_mapping, process, report);
    }
    if (seeding.may_have_copies)
        moved_text_recover(processes, process);
}

struct process *processes_seed(struct processes *processes, uint32_t pid)
{
    struct process *process = replace(processes, pid);
    process->is_target = true;
    read_from_procfs(processes, process);
    return process;
}

void processes_expect(struct processes *processes, uint32_t pid)
{
    struct process *process = replace(processes, pid);
    process->is_target = true;
    process->born_ns = process->seeded_ns = clock_monotonic_ns();
    process_refresh_root(process);
}

void processes_set_run(struct processes *processes, uint32_t pid, uint32_t run)
{
    struct process *process = find(processes, pid);
    if (process)
        process->run = run;
}

static void set_own_pid(struct processes *processes, struct process *process, uint32_t own_pid)
{
    bool is_news = own_pid && own_pid != process->own_pid;
    process->own_pid = own_pid;
    if (is_news)
        NOTIFY_OBSERVERS(&processes->observers, on_own_pid, process);
}

void processes_set_own_pid(struct processes *processes, uint32_t pid, uint32_t own_pid)
{
    struct process *process = find(processes, pid);
    if (process)
        set_own_pid(processes, process, own_pid);
}

uint32_t processes_run_of(const struct processes *processes, uint32_t pid)
{
    const struct process *process = find(processes, pid);
    return process ? process->run : 0;
}

/* The process is known to have ended by then. */
static void end(struct processes *processes, struct process *process, int64_t time_ns)
{
    bool is_all_heard =
        process->leader_has_exited && process->thread_exit_ns > processes->gap_until_ns;
    int64_t ended_ns = is_all_heard ? process->thread_exit_ns : time_ns;
    NOTIFY_OBSERVERS(&processes->observers, on_ended, process, ended_ns, false);
}

static void inherit_mappings(struct processes *processes, struct process *child,
                             const struct process *parent)
{
    AUTO(vec_release) vec_mapping mappings = { 0 };
    space_list(&parent->space, &mappings);
    for (size_t i = 0; i < mappings.len; i++) {
        struct mapping mapping = *mappings.items[i];
        mapping.origin = mapping.origin->is_jit
                             ? jit_origin(processes, child, mapping.origin->is_shared)
                             : origin_ref(mapping.origin);
        space_add(&child->space, &processes->origins, mapping);
    }
    child->may_have_copies = parent->may_have_copies;
}

void processes_fork(struct processes *processes, uint32_t parent_pid, uint32_t pid, int64_t time_ns)
{
    struct process *known = find(processes, pid), *parent = find(processes, parent_pid);
    /* It was added while this event was on its way. */
    if ((known && known->seeded_ns > time_ns) || pid == parent_pid)
        return;
    if (known)
        end(processes, known, time_ns);
    if (!parent || !parent->is_target || !processes->children_are_targets) {
        processes_forget(processes, pid);
        return;
    }
    struct process *child = replace(processes, pid);
    child->is_target = true;
    child->run = parent->run;
    child->born_ns = time_ns;
    child->first_stack_top = parent->first_stack_top;
    child->is_incomplete = parent->is_incomplete || time_ns < processes->gap_until_ns;
    child->root = parent->root ? root_ref(parent->root) : NULL;
    memcpy(child->name, parent->name, sizeof(child->name));
    NOTIFY_OBSERVERS(&processes->observers, on_forked, child, parent);
    inherit_mappings(processes, child, parent);
}

void processes_exec(struct processes *processes, uint32_t pid, const char *name, int64_t time_ns)
{
    struct process *process = find(processes, pid);
    if (!process && !processes->strangers_can_become_targets)
        return;
    if (!process)
        process = replace(processes, pid);
    NOTIFY_OBSERVERS(&processes->observers, on_ended, process, time_ns, true);
    forget_program(processes, process);
    snprintf(process->name, sizeof(process->name), "%s", name);
}

void processes_map(struct processes *processes, uint32_t pid, uint32_t tid,
                   const struct mapping_report *report, int64_t time_ns)
{
    struct process *process = find(processes, pid);
    if (!process)
        return;
    process->tid = tid;
    process->is_incomplete |= time_ns < processes->gap_until_ns;
    if (process->is_target) {
        add_mapping(processes, process, report, time_ns);
    } else if (process->deferred.len < MAX_DEFERRED_MAPPINGS) {
        struct deferred_mapping deferred = { *report, time_ns };
        deferred.report.path = alloc_string(report->path);
        vec_push(&process->deferred, deferred);
    } else {
        processes_forget(processes, pid);
    }
}

void processes_exit(struct processes *processes, uint32_t pid, uint32_t tid, int64_t time_ns)
{
    struct process *process = find(processes, pid);
    if (!process)
        return;
    process->leader_has_exited |= pid == tid;
    process->thread_exit_ns = time_ns;
}

void processes_gap(struct processes *processes, int64_t until_ns)
{
    processes->gap_until_ns = until_ns;
    map_for_each(entry, &processes->by_pid) {
        struct process *process = entry->pointer;
        process->is_incomplete = process->may_have_ended = true;
        space_distrust_contested(&process->space);
    }
}

static bool is_same_program(const struct process *process, const struct process_id *id, bool in_gap)
{
    if (process->is_identified)
        return process->start_ns == id->start_ns && process->exec_count == id->exec_count;
    if (process->first_stack_top)
        return process->first_stack_top == id->first_stack_top;
    /* It has just executed a program. In a gap it may have executed another since, and unheard. */
    return !in_gap;
}

struct process *processes_resolve(struct processes *processes, const struct process_id *id,
                                  const char *name, int64_t time_ns)
{
    bool in_gap = time_ns < processes->gap_until_ns;
    struct process *process = find(processes, id->pid);
    if (!process) {
        process = replace(processes, id->pid);
        process->is_incomplete = true;
    } else if (!is_same_program(process, id, in_gap)) {
        NOTIFY_OBSERVERS(&processes->observers, on_ended, process, time_ns, true);
        /* Without a stack, its name is from an exec that was just heard, and most likely holds. */
        if (process->first_stack_top)
            process->name[0] = '\0';
        forget_program(processes, process);
        process->is_incomplete = true;
    }
    process->is_identified = process->is_target = true;
    process->start_ns = id->start_ns;
    process->exec_count = id->exec_count;
    process->first_stack_top = id->first_stack_top;
    process->tid = id->tid;
    set_own_pid(processes, process, id->own_pid);
    if (name && !*process->name)
        snprintf(process->name, sizeof(process->name), "%s", name);

    if (process->deferred.len) {
        vec_for_each(deferred, &process->deferred)
            add_mapping(processes, process, &deferred->report, deferred->time_ns);
        drop_deferred(process);
    }
    /* A gap is bridged once for its own samples, and once more after the events that it did let
     * through. */
    if (process->is_incomplete && (!in_gap || process->seeded_ns < processes->gap_until_ns)) {
        read_from_procfs(processes, process);
        process->is_incomplete = in_gap;
        process->seeded_ns = clock_monotonic_ns();
    }
    return process;
}

void processes_begin_round(struct processes *processes, int64_t now_ns)
{
    processes->origins.round_ns = now_ns;
}

void processes_end_round(struct processes *processes)
{
    int64_t now_ns = processes->origins.round_ns;
    AUTO(vec_release) vec_u32 gone = { 0 };
    map_for_each(entry, &processes->by_pid) {
        struct process *process = entry->pointer;
        sweep_advance(&process->sweep, &process->space, &processes->origins, process->pid,
                      process->first_stack_top);
        if (process->dead_since_ns) {
            /* All its threads' exits have been applied by now. */
            if (now_ns > process->dead_since_ns)
                end(processes, process, process->dead_since_ns);
            if (now_ns - process->dead_since_ns > DEAD_PROCESS_LIFETIME_NS)
                vec_push(&gone, process->pid);
        } else if (process->leader_has_exited || process->may_have_ended) {
            process->may_have_ended = false;
            if (!procfs_process_is_alive(process->pid))
                process->dead_since_ns = clock_monotonic_ns();
        }
    }
    vec_for_each(pid, &gone)
        processes_forget(processes, *pid);
    if (now_ns - processes->evicted_ns > EVICTION_INTERVAL_NS ||
        origins_are_many(&processes->origins)) {
        processes->evicted_ns = now_ns;
        origins_evict(&processes->origins);
    }
}

void processes_list_targets(const struct processes *processes, vec_u32 *pids)
{
    map_for_each(entry, &processes->by_pid) {
        const struct process *process = entry->pointer;
        if (process->is_target && !process->dead_since_ns)
            vec_push(pids, process->pid);
    }
}
