/* Looks at a program's files in each round in which its generated code is sampled, and when it
 * forks or ends. */
#include "runtime/perf_map/jit_tracker.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "base/text.h"
#include "process/mapped_file.h"
#include "runtime/perf_map/renewals.h"

/* Of CPU time. What is left of a large dump is read in later rounds, or when it is named. */
#define LOOK_BUDGET_NS (5 * NS_PER_MS)

/* What is attached to a process. */
struct tracked {
    struct jit_program *program; /* NULL from an exec until it generates code again */
    struct jit_program *earlier; /* the last one with a perf map before an exec */
    int64_t exec_ns;             /* when the last one executed a program; or 0 */
};

/* May be NULL. */
static struct jit_program *program_of(const struct process *process)
{
    const struct tracked *tracked = process->attached[RUNTIME_PERF_MAP];
    return tracked ? tracked->program : NULL;
}

static void set_birth(struct jit_program *program, const struct process *process, int64_t exec_ns)
{
    int64_t born_ns = exec_ns ?: process->born_ns;
    program->follows_jit_program = exec_ns != 0;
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

static struct jit_program *attach(struct jit_tracker *tracker, struct process *process)
{
    if (!process->attached[RUNTIME_PERF_MAP])
        process->attached[RUNTIME_PERF_MAP] = alloc_one(struct tracked);
    struct tracked *tracked = process->attached[RUNTIME_PERF_MAP];
    if (!tracked->program) {
        tracked->program = jit_program_new(&tracker->files);
        tracked->program->pid = process->pid;
        set_birth(tracked->program, process, tracked->exec_ns);
    }
    return tracked->program;
}

/* Left until it is needed, since most children execute another program at once. */
static void identify(struct process *process)
{
    struct jit_program *program = program_of(process);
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

static void look(const struct jit_tracker *tracker, struct process *process)
{
    if (program_of(process)->looked_ns >= tracker->origins->round_ns)
        return;
    identify(process);
    struct budget budget = budget_of(LOOK_BUDGET_NS);
    AUTO_CLOSE int map = jit_program_look(program_of(process), &budget);
}

void jit_tracker_on_jit_origin(void *context, struct process *process, struct origin *origin)
{
    bool is_new = !program_of(process);
    origin->attached[RUNTIME_PERF_MAP] = jit_program_ref(attach(context, process));
    if (is_new)
        identify(process);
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

static void add_dump(struct jit_tracker *tracker, struct process *process,
                     const struct mapping_report *report, int64_t time_ns)
{
    struct jit_program *program = attach(tracker, process);
    identify(process);
    if (!tracker->origins->own_root)
        tracker->origins->own_root = root_of_self();
    struct mapped_file_places places = { process->tid, process->root, tracker->origins->own_root };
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

/* A runtime maps its jitdump file only to make it known. */
bool jit_tracker_claim_mapping(void *context, struct process *process,
                               const struct mapping_report *report, int64_t time_ns)
{
    bool is_dump = report->inode && pid_in_name(report->path);
    if (is_dump)
        add_dump(context, process, report, time_ns);
    else
        renewals_note_mapping(program_of(process), &process->space, report, time_ns);
    return is_dump;
}

void jit_tracker_on_own_pid(void *context, struct process *process)
{
    struct jit_program *program = program_of(process);
    if (program && program->own_pid != process->own_pid) {
        program->own_pid = process->own_pid;
        program->looked_ns = 0;
    }
}

void jit_tracker_on_forked(void *context, struct process *child, struct process *parent)
{
    if (!program_of(parent) || program_of(child))
        return;
    look(context, parent);
    jit_program_set_parent(attach(context, child), program_of(parent));
}

static void end(const struct jit_tracker *tracker, struct process *process, int64_t time_ns,
                bool by_exec)
{
    struct tracked *tracked = process->attached[RUNTIME_PERF_MAP];
    struct jit_program *program = tracked->program;
    /* One that was never sampled and has not forked needs no names. */
    if (program->root)
        look(tracker, process);
    jit_program_end(program, time_ns, by_exec);
    if (!by_exec)
        return;
    /* The next program must know how much of the map was there before it. */
    tracked->exec_ns = time_ns;
    if (program->maps.len) {
        jit_program_unref(tracked->earlier);
        tracked->earlier = jit_program_ref(program);
    }
}

void jit_tracker_on_ended(void *context, struct process *process, int64_t time_ns, bool by_exec)
{
    struct tracked *tracked = process->attached[RUNTIME_PERF_MAP];
    if (!tracked || !tracked->program)
        return;
    if (tracked->program->ended_ns == INT64_MAX)
        end(context, process, time_ns, by_exec);
    if (by_exec)
        jit_program_unref(take_pointer(tracked->program));
}

void jit_tracker_detach_process(void *context, struct process *process)
{
    struct tracked *tracked = process->attached[RUNTIME_PERF_MAP];
    if (!tracked)
        return;
    jit_program_unref(tracked->program);
    jit_program_unref(tracked->earlier);
    free(tracked);
}

void jit_tracker_detach_origin(void *context, struct origin *origin)
{
    jit_program_unref(jit_program_of_origin(origin));
}

int64_t jit_tracker_date_code(void *context, struct process *process, int64_t time_ns)
{
    struct jit_program *program = program_of(process);
    if (!program)
        return time_ns;
    const struct jit_tracker *tracker = context;
    look(tracker, process);
    process->lists_its_code = program->maps.len || program->dumps.len;
    renewals_note_sample(program, &process->space, tracker->snapshot, tracker->origins->round_ns);
    /* Other processes put code into shared memory too. */
    if (process->jit_origins[true] && program->parent)
        return time_ns;
    return jit_program_same_time(program, time_ns);
}
