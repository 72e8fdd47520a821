/* Looks at a program's files in each round in which its generated code is sampled, and when it
 * forks or ends. */
#include "process/generated.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "base/text.h"
#include "process/mapped_file.h"

/* Of CPU time. What is left of a large dump is read in later rounds, or when it is named. */
#define LOOK_BUDGET_NS (5 * NS_PER_MS)

static void set_birth(struct jit_program *program, const struct process *process)
{
    int64_t born_ns = process->jit_exec_ns ?: process->born_ns;
    program->follows_jit_program = process->jit_exec_ns != 0;
    program->born = (struct time_span){ born_ns, born_ns };
    struct proc_stat stat;
    if (born_ns || !procfs_read_stat(process->pid, &stat))
        return;
    int64_t tick_ns = NS_PER_SECOND / sysconf(_SC_CLK_TCK);
    born_ns = clock_monotonic_ns() - clock_read_ns(CLOCK_BOOTTIME) +
              (int64_t)(stat.start_ticks * (uint64_t)tick_ns);
    program->born = (struct time_span){ born_ns, born_ns + tick_ns };
    program->is_older_than_recording = true;
}

static struct jit_program *program_of(struct processes *processes, struct process *process)
{
    if (!process->jit_program) {
        process->jit_program = jit_program_new(&processes->origins.perf_maps);
        process->jit_program->pid = process->pid;
        set_birth(process->jit_program, process);
    }
    return process->jit_program;
}

/* Left until it is needed, since most children execute another program at once. */
static void identify(struct process *process)
{
    struct jit_program *program = process->jit_program;
    program->first_stack_top = process->first_stack_top;
    if (!program->own_pid)
        program->own_pid = process->own_pid ?: procfs_status_number(process->pid, "NSpid");
    /* In a container, the host's number would name another process's map. */
    if (!program->own_pid && (!program->parent || program->parent->own_pid == program->parent->pid))
        program->own_pid = process->pid;
    if (program->root)
        return;
    process_refresh_root(process);
    program->root = root_ref(process->root);
}

static void look(const struct processes *processes, struct process *process)
{
    if (process->jit_program->looked_ns >= processes->origins.round_ns)
        return;
    identify(process);
    struct budget budget = budget_of(LOOK_BUDGET_NS);
    AUTO_CLOSE int map = jit_program_look(process->jit_program, &budget);
}

struct origin *generated_origin(struct processes *processes, struct process *process,
                                bool is_shared)
{
    struct origin **origin = &process->jit_origins[is_shared];
    if (!*origin) {
        bool is_new = !process->jit_program;
        *origin = origins_new_jit(&processes->origins, process->name);
        (*origin)->program = jit_program_ref(program_of(processes, process));
        (*origin)->is_shared = is_shared;
        if (is_new)
            identify(process);
    }
    return origin_ref(*origin);
}

/* The PID in "jit-PID.dump", or 0. */
static uint32_t pid_in_name(const char *path)
{
    const char *name = text_basename(path);
    if (!text_starts_with(name, "jit-") ||
        !(text_ends_with(name, ".dump") || text_ends_with(name, ".dump (deleted)")))
        return 0;
    return (uint32_t)strtoul(name + strlen("jit-"), NULL, 10);
}

bool generated_is_dump(const struct mapping_report *report)
{
    return report->inode && pid_in_name(report->path);
}

void generated_add_dump(struct processes *processes, struct process *process,
                        const struct mapping_report *report, int64_t time_ns)
{
    struct jit_program *program = program_of(processes, process);
    identify(process);
    if (!processes->origins.own_root)
        processes->origins.own_root = root_of_self();
    struct mapped_file_places places = { process->tid, process->root, processes->origins.own_root };
    struct stat status;
    struct error err;
    int fd = mapped_file_open(report, &places, &status, &err);
    if (fd < 0) {
        free(program->dump_refusal);
        program->dump_refusal =
            alloc_printf("%s could not be opened: %s", report->path, err.message);
        return;
    }
    bool is_inherited = !time_ns && pid_in_name(report->path) != program->own_pid;
    struct jitdump_clock clock = { is_inherited ? 0 : program->born.from_ns,
                                   clock_monotonic_offset_ns(process->pid) };
    jit_program_add_dump(program, fd, report->path, clock, is_inherited);
}

void generated_set_own_pid(struct process *process, uint32_t own_pid)
{
    struct jit_program *program = process->jit_program;
    process->own_pid = own_pid;
    if (program && own_pid && program->own_pid != own_pid) {
        program->own_pid = own_pid;
        program->looked_ns = 0;
    }
}

void generated_fork(struct processes *processes, struct process *child, struct process *parent)
{
    if (!parent->jit_program)
        return;
    look(processes, parent);
    jit_program_set_parent(program_of(processes, child), parent->jit_program);
}

void generated_end(struct processes *processes, struct process *process, int64_t time_ns,
                   bool by_exec)
{
    struct jit_program *program = process->jit_program;
    if (!program || program->ended_ns != INT64_MAX)
        return;
    /* One that was never sampled and has not forked needs no names. */
    if (program->root)
        look(processes, process);
    program->ended_ns = time_ns;
    program->has_executed = by_exec;
    if (!by_exec)
        return;
    /* The next program must know how much of the map was there before it. */
    process->jit_exec_ns = time_ns;
    if (program->maps.len) {
        jit_program_unref(process->earlier_jit_program);
        process->earlier_jit_program = jit_program_ref(program);
    }
}

void generated_forget(struct processes *processes, struct process *process)
{
    for (size_t i = 0; i < ARRAY_LEN(process->jit_origins); i++)
        origins_unref(&processes->origins, take_pointer(process->jit_origins[i]));
    jit_program_unref(take_pointer(process->jit_program));
}

int64_t generated_time_of_sample(struct processes *processes, struct process *process,
                                 int64_t time_ns)
{
    struct jit_program *program = process->jit_program;
    if (!program)
        return time_ns;
    look(processes, process);
    /* Other processes put code into shared memory too. */
    if (process->jit_origins[true] && program->parent)
        return time_ns;
    return jit_program_same_time(program, time_ns);
}
