/* Samples tell which threads run a loop. The tasks are then read from user space. */
#include "runtime/python/loops.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "process/memory.h"
#include "runtime/python/await_chains.h"
#include "runtime/python/interpreter.h"

enum {
    MAX_TASKS = 32768, /* that one look reads */
    MAX_WORK = 32 << 20,
    MAX_TRIES = 3,
    MAX_LOOK_NS = 1000000000,
};

struct loop_thread {
    uint32_t tid;
    uint64_t loop;
    struct context context; /* its texts are copies, since they outlast the tally's */
};

struct watched {
    struct memory_owner owner;
    struct python_layout layout;
    struct memory *memory;
    struct memory_budget budget;
    bool has_ended;
    VEC(struct loop_thread) threads;
    struct python_task_memory tasks;
    vec_waiting_task found; /* at the last look */
    int64_t cpu_ns;         /* of the process before that, or 0 to look again */
    bool has_client;        /* as far as was known then */
};

static bool fetch_page(void *source, uint64_t addr, void *page)
{
    struct watched *watched = source;
    if (memory_read(watched->memory, addr, page, PAGE_CACHE_PAGE_SIZE, &watched->budget))
        return true;
    watched->has_ended |= errno == ESRCH;
    return false;
}

void python_loops_init(struct python_loops *loops, const struct runtime_host *host,
                       struct python_code_objects *codes)
{
    loops->host = host;
    loops->reader.objects.pages.fetch = fetch_page;
    loops->reader.frames = (struct python_frames){ &loops->reader.objects, codes };
    loops->reader.variables = &host->context_variables;
}

static struct loop_thread *find_thread(struct watched *watched, uint32_t tid)
{
    vec_for_each(thread, &watched->threads)
        if (thread->tid == tid)
            return thread;
    return NULL;
}

/* An interpreter goes with its last thread. */
static void forget_thread(struct python_loops *loops, uint32_t tid)
{
    const struct map_entry *known = map_find(&loops->threads, tid);
    if (!known)
        return;
    uint64_t key = known->value;
    map_remove(&loops->threads, tid);
    struct watched *watched = map_pointer(&loops->interpreters, key);
    struct loop_thread *thread = find_thread(watched, tid);
    for (size_t i = 0; i < thread->context.label_count; i++)
        free((char *)thread->context.labels[i].text);
    *thread = watched->threads.items[--watched->threads.len];
    watched->cpu_ns = 0;
    if (watched->threads.len)
        return;
    map_remove(&loops->interpreters, key);
    memory_free(watched->memory);
    vec_free(&watched->threads);
    map_free(&watched->tasks.digests);
    vec_free(&watched->found);
    free(watched);
}

static void forget_threads(struct python_loops *loops, bool only_ended)
{
    AUTO(vec_release) vec_u32 tids = { 0 };
    map_for_each(entry, &loops->interpreters) {
        const struct watched *watched = entry->pointer;
        for (size_t i = 0; (watched->has_ended || !only_ended) && i < watched->threads.len; i++)
            vec_push(&tids, watched->threads.items[i].tid);
    }
    vec_for_each(tid, &tids)
        forget_thread(loops, *tid);
}

void python_loops_free(struct python_loops *loops)
{
    forget_threads(loops, false);
    map_free(&loops->interpreters);
    map_free(&loops->threads);
    python_task_reader_free(&loops->reader);
}

void python_loops_forget_tally(struct python_loops *loops)
{
    memset(loops->troubled_pids, 0, sizeof(loops->troubled_pids));
    map_for_each(entry, &loops->interpreters) {
        struct watched *watched = entry->pointer;
        watched->cpu_ns = 0;
        map_free(&watched->tasks.digests);
    }
}

static const struct python_layout *find_layout(const struct processes *processes, uint32_t pid,
                                               unsigned minor)
{
    const struct process *process = map_pointer(&processes->by_pid, pid);
    for (size_t i = 0; process && i < process->space.file_ranges.len; i++) {
        const struct interpreter *interpreter =
            interpreter_if_readable(process->space.file_ranges.items[i].binary);
        if (interpreter && interpreter->for_bpf.layout.minor == minor)
            return &interpreter->for_bpf.layout;
    }
    return NULL;
}

static struct watched *watch(struct python_loops *loops, uint64_t key,
                             const struct sample_record *record, const struct python_part *part)
{
    const struct python_layout *layout =
        find_layout(loops->host->processes, record->id.pid, part->minor);
    if (!layout)
        return NULL;
    struct watched *watched = alloc_one(struct watched);
    watched->owner = (struct memory_owner){ record->id.pid, record->id.first_stack_top,
                                            (int64_t)record->header.time_ns };
    watched->layout = *layout;
    watched->tasks.asyncio.interpreter = part->loop_interpreter;
    map_insert(&loops->interpreters, key, NULL)->pointer = watched;
    return watched;
}

static struct context copy_labels_of_thread(const struct context *context)
{
    const char *const keys[] = { LABEL_PROCESS, LABEL_THREAD, LABEL_CGROUP, LABEL_PID,
                                 LABEL_TID,     LABEL_RUN,    LABEL_SHELL };
    struct context copy = { .thread = context->thread };
    for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
        const struct context_label *label = context_find(context, keys[i]);
        if (label)
            copy.labels[copy.label_count++] =
                (struct context_label){ label->key, label->text ? alloc_string(label->text) : NULL,
                                        label->number };
    }
    return copy;
}

void python_loops_note_sample(struct python_loops *loops, const struct python_stacks *stacks,
                              const struct sample_record *record, const struct context *context)
{
    const struct python_part *part = &stacks->last_part;
    uint32_t tid = record->id.tid;
    if (!loops->is_watching)
        return;
    if (!part->loop) {
        if ((part->end == PYTHON_WALK_WHOLE && stacks->steps.len) ||
            (record->mode == MODE_WALL && record->times.state == THREAD_EXITED))
            forget_thread(loops, tid);
        return;
    }
    const uint64_t identity[] = { record->id.pid, record->id.start_ns, record->id.exec_count,
                                  part->loop_interpreter };
    uint64_t key = hash_bytes(identity, sizeof(identity));
    struct watched *watched = map_pointer(&loops->interpreters, key);
    const struct loop_thread *thread = watched ? find_thread(watched, tid) : NULL;
    if (thread && thread->loop == part->loop)
        return;
    forget_thread(loops, tid);
    watched = map_pointer(&loops->interpreters, key) ?: watch(loops, key, record, part);
    if (!watched)
        return;
    vec_push(&watched->threads, { tid, part->loop, copy_labels_of_thread(context) });
    map_insert(&loops->threads, tid, NULL)->value = key;
    watched->cpu_ns = 0;
}

static void add_chains(struct python_loops *loops, struct watched *watched)
{
    struct tally *tally = loops->host->tally;
    AUTO(vec_release) VEC(struct python_loop_labels) labels = { 0 };
    vec_for_each(thread, &watched->threads) {
        struct context context = thread->context;
        for (struct context_label *label = context.labels;
             label < context.labels + context.label_count; label++)
            if (label->text)
                label->text = tally_add_text(tally, label->text, strlen(label->text));
        vec_push(&labels, { thread->loop, context, loops->host->clients, watched->owner.pid });
    }
    python_await_chains_add(&loops->reader, labels.items, labels.len, tally, &watched->found);
}

static bool has_foreign_tasks(const struct python_task_reader *reader)
{
    vec_for_each(task, &reader->readings)
        if (task->state == PYTHON_TASK_UNKNOWN)
            return true;
    return false;
}

static void read_tasks(struct python_loops *loops, struct watched *watched)
{
    struct python_task_reader *reader = &loops->reader;
    uint32_t *troubled = loops->troubled_pids, pid = watched->owner.pid;
    watched->found.len = 0;
    if (!watched->memory && !(watched->memory = memory_open(&watched->owner))) {
        watched->has_ended = errno == ESRCH;
        if (!watched->has_ended)
            troubled[PYTHON_LOOP_FORBIDDEN] = pid;
        return;
    }
    watched->budget = (struct memory_budget){ UINT64_MAX, MAX_LOOK_NS };
    reader->objects.pages.source = watched;
    reader->has_client = watched->has_client;
    /* What has just been freed, or is being changed, seems to be of an unknown layout too. */
    uint64_t weight = 0;
    for (int i = 0; i < MAX_TRIES && (!weight || has_foreign_tasks(reader)); i++) {
        python_objects_begin(&reader->objects, &watched->layout, MAX_WORK);
        python_frames_begin(&reader->frames, clock_monotonic_ns());
        weight = python_task_reader_look(reader, &watched->tasks, MAX_TASKS);
        if (!reader->objects.pages.work_left)
            break;
    }
    if (watched->has_ended)
        return;
    if (!reader->objects.pages.work_left || watched->budget.elapsed_ns <= 0)
        troubled[PYTHON_LOOP_TOO_LARGE] = pid;
    else if (!weight || has_foreign_tasks(reader))
        troubled[weight ? PYTHON_LOOP_FOREIGN_TASKS : PYTHON_LOOP_UNKNOWN_LAYOUT] = pid;
    else if (weight > 1)
        troubled[PYTHON_LOOP_SAMPLED] = pid;
    add_chains(loops, watched);
    vec_for_each(task, &watched->found)
        task->weight = weight;
}

/* 0 if it is not known. */
static int64_t cpu_time_of(uint32_t pid)
{
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid((pid_t)pid, &clock) != 0 || clock_gettime(clock, &time) != 0)
        return 0;
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

void python_loops_look(struct python_loops *loops, vec_waiting_task *found)
{
    loops->is_watching = found;
    if (!found) {
        forget_threads(loops, false);
        return;
    }
    map_for_each(entry, &loops->interpreters) {
        struct watched *watched = entry->pointer;
        if (!clients_admit(loops->host->clients, watched->owner.pid))
            continue;
        /* In a process that has not run, every task is where it was. */
        int64_t cpu_ns = cpu_time_of(watched->owner.pid);
        /* A look sees the present, so it can come before the record that announces a client. */
        bool had_client = watched->has_client;
        watched->has_client = map_find(&loops->host->clients->by_pid, watched->owner.pid);
        if (!cpu_ns || cpu_ns != watched->cpu_ns || watched->has_client != had_client)
            read_tasks(loops, watched);
        watched->cpu_ns = cpu_ns;
        vec_append(found, watched->found.items, watched->found.len);
    }
    forget_threads(loops, true);
}

void python_loops_add_notices(const struct python_loops *loops, struct profile *profile)
{
    static const char *const reasons[] = {
        [PYTHON_LOOP_FORBIDDEN] =
            "lacks the tasks of process %u, since hotwalk may not read its memory; "
            "give hotwalk CAP_SYS_PTRACE",
        [PYTHON_LOOP_UNKNOWN_LAYOUT] =
            "lacks the tasks of process %u, since they are not kept where that "
            "version's asyncio keeps them; it needs the standard asyncio",
        [PYTHON_LOOP_FOREIGN_TASKS] =
            "lacks some tasks of process %u, since their layout is not that of "
            "asyncio's Task; derive the task factory's class from that",
        [PYTHON_LOOP_SAMPLED] =
            "is estimated from a random share of the tasks of process %u, since it has "
            "over 32,768; most then lack the tasks that await them",
        [PYTHON_LOOP_TOO_LARGE] =
            "lacks some tasks of process %u, since reading them all took too long; "
            "record it with fewer tasks, or without --context-var",
    };
    for (int trouble = 0; trouble < PYTHON_LOOP_TROUBLE_COUNT; trouble++) {
        if (!loops->troubled_pids[trouble])
            continue;
        AUTO(buffer_free) struct buffer notice = { 0 };
        buffer_add_text(&notice, "the metric await ");
        buffer_printf(&notice, reasons[trouble], loops->troubled_pids[trouble]);
        profile_add_notice(profile, buffer_text(&notice));
    }
}
