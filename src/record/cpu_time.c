/* Reads a cgroup's counter, or adds up the CPU time of the target's tasks, live and ended. */
#include "record/cpu_time.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/scope.h"
#include "process/procfs.h"

/* A process's threads can report their ends in any order, so it is remembered past its last. */
#define REMEMBERED_NS NS_PER_SECOND

enum {
    ROOT_CGROUP_ID = 1,
};

struct task {
    uint64_t start_ns;  /* 0 until one of its threads ends */
    int64_t counted_ns; /* of its whole life */
    int64_t exited_ns;  /* of its threads that have ended */
    int64_t read_at_ns;
    int64_t ended_at_ns; /* 0 while it lives */
    bool is_closed;      /* a reading has missed it, so the rest of its time belongs to the past */
};

/* Returns -1 if the group is gone. */
static int64_t read_counter_ns(const struct cpu_time *time)
{
    if (time->cgroup->hierarchy)
        return procfs_number(time->counter_path, -1);
    static const char key[] = "usage_usec ";
    AUTO(buffer_free) struct buffer text = { 0 };
    if (buffer_add_file(&text, AT_FDCWD, time->counter_path, 4096) < 0)
        return -1;
    const char *line = strstr(buffer_text(&text), key);
    return line ? strtoll(line + strlen(key), NULL, 10) * NS_PER_US : -1;
}

bool cpu_time_init(struct cpu_time *time)
{
    /* The root's counter is only an estimate, made at the scheduler's ticks. */
    if (target_is_cgroup(time->target) && time->cgroup->id != ROOT_CGROUP_ID) {
        time->counter_path = alloc_printf("%s/%s", time->cgroup->path,
                                          time->cgroup->hierarchy ? "cpuacct.usage" : "cpu.stat");
        if (read_counter_ns(time) < 0)
            free(take_pointer(time->counter_path));
    }
    return !time->counter_path;
}

static void forget_tasks(struct cpu_time *time)
{
    map_for_each(entry, &time->tasks)
        free(entry->pointer);
    map_free(&time->tasks);
}

void cpu_time_free(struct cpu_time *time)
{
    forget_tasks(time);
    free(time->counter_path);
}

static bool is_of_threads(const struct cpu_time *time)
{
    return time->target->tids.len;
}

static void list_tasks(const struct cpu_time *time, vec_u32 *ids)
{
    if (is_of_threads(time))
        vec_append(ids, time->target->tids.items, time->target->tids.len);
    else if (target_is_cgroup(time->target))
        cgroup_list_processes(time->cgroup, ids);
    else
        processes_list_targets(time->processes, ids);
}

/* Over its whole life, and for a process with the threads that have ended; -1 if it is gone. */
static int64_t read_task_ns(const struct cpu_time *time, uint32_t id)
{
    if (is_of_threads(time)) {
        AUTO_FREE char *path = alloc_printf("/proc/%u/schedstat", id);
        return procfs_number(path, -1);
    }
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid((pid_t)id, &clock) != 0 || clock_gettime(clock, &used) < 0)
        return -1;
    return used.tv_sec * NS_PER_SECOND + used.tv_nsec;
}

static struct task *add_task(struct cpu_time *time, uint32_t id)
{
    struct map_entry *entry = map_insert(&time->tasks, id, NULL);
    free(entry->pointer);
    return entry->pointer = alloc_one(struct task);
}

static void count_up_to(struct cpu_time *time, struct task *task, int64_t total_ns)
{
    if (total_ns <= task->counted_ns)
        return;
    time->used_ns += total_ns - task->counted_ns;
    task->counted_ns = total_ns;
}

static void read_task(struct cpu_time *time, uint32_t id, int64_t now_ns)
{
    int64_t total_ns = read_task_ns(time, id);
    if (total_ns < 0)
        return;
    const struct process *process =
        is_of_threads(time) ? NULL : map_pointer(&time->processes->by_pid, id);
    int64_t born_ns = process ? process->born_ns : 0;
    struct task *task = map_pointer(&time->tasks, id);
    if (!task || task->is_closed || (task->ended_at_ns && born_ns > task->ended_at_ns)) {
        task = add_task(time, id);
        /* One that joined the target late brings time that was not the target's. */
        if (born_ns < time->read_at_ns)
            task->counted_ns = total_ns;
    }
    if (!task->ended_at_ns)
        count_up_to(time, task, total_ns);
    task->read_at_ns = now_ns;
}

static void read_tasks(struct cpu_time *time)
{
    int64_t now_ns = clock_monotonic_ns();
    AUTO(vec_release) vec_u32 ids = { 0 };
    list_tasks(time, &ids);
    vec_for_each(id, &ids)
        read_task(time, *id, now_ns);
    time->is_settled = true;
    map_for_each(entry, &time->tasks) {
        struct task *task = entry->pointer;
        task->is_closed = task->read_at_ns != now_ns;
        time->is_settled &= task->is_closed;
    }
    time->read_at_ns = now_ns;
}

void cpu_time_read(struct cpu_time *time)
{
    if (!time->counter_path) {
        read_tasks(time);
        return;
    }
    int64_t counter_ns = read_counter_ns(time);
    /* Writing to a v1 counter resets it. */
    if (counter_ns > time->counter_ns)
        time->used_ns += counter_ns - time->counter_ns;
    if (counter_ns >= 0)
        time->counter_ns = counter_ns;
}

void cpu_time_restart(struct cpu_time *time)
{
    int64_t used_ns = time->used_ns;
    forget_tasks(time);
    cpu_time_read(time);
    time->used_ns = used_ns;
}

void cpu_time_note_exit(struct cpu_time *time, const struct exit_record *record)
{
    uint32_t id = is_of_threads(time) ? record->tid : record->pid;
    struct task *task = map_pointer(&time->tasks, id);
    bool is_born_since = (int64_t)record->start_ns >= time->read_at_ns && !is_of_threads(time);
    if (is_born_since && (!task || task->start_ns != record->start_ns))
        task = add_task(time, id);
    if (!task || task->is_closed || (task->start_ns && task->start_ns != record->start_ns))
        return;
    if (!task->start_ns && !is_of_threads(time))
        task->exited_ns = (int64_t)record->reaped_threads_ns;
    task->start_ns = record->start_ns;
    task->exited_ns += (int64_t)record->run_ns;
    count_up_to(time, task, task->exited_ns);
    if (record->is_last || is_of_threads(time))
        task->ended_at_ns = (int64_t)record->header.time_ns;
}

void cpu_time_tidy(struct cpu_time *time)
{
    if (time->counter_path)
        cpu_time_read(time);
    int64_t now_ns = clock_monotonic_ns();
    AUTO(vec_release) vec_u32 gone = { 0 };
    map_for_each(entry, &time->tasks) {
        const struct task *task = entry->pointer;
        if (task->is_closed || (task->ended_at_ns && now_ns - task->ended_at_ns > REMEMBERED_NS))
            vec_push(&gone, (uint32_t)entry->key);
    }
    vec_for_each(id, &gone) {
        free(map_pointer(&time->tasks, *id));
        map_remove(&time->tasks, *id);
    }
}
