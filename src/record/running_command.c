/* Starts, reaps and signals the command. */
#include "record/running_command.h"

#include <sys/wait.h>

#include "base/clock.h"

static int64_t nanoseconds(struct timeval time)
{
    return time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_US;
}

static void reap(struct running_command *launch, int flags)
{
    struct rusage usage;
    if (!launch->pid || wait4(launch->pid, &launch->wait_status, flags, &usage) <= 0)
        return;
    launch->pid = 0;
    launch->has_ended = true;
    launch->usage = (struct run){
        .cpu_ns = nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime),
        .wall_ns = clock_monotonic_ns() - launch->start_ns,
        .peak_bytes = usage.ru_maxrss * 1024,
    };
}

static bool is_target(const struct running_command *launch)
{
    return launch->recorder && recorder_options(launch->recorder)->target.commands;
}

int running_command_start(struct running_command *launch, struct recorder *recorder,
                          const struct command *command, struct error *err)
{
    AUTO(child_free) struct child child = { .channel = -1 };
    int64_t fork_start_ns = clock_monotonic_ns();
    if (child_start(&child, command, recorder_preload(recorder), err) < 0)
        return -1;
    int64_t fork_ns = clock_monotonic_ns() - fork_start_ns;
    if (recorder_check_command(recorder, child.executable, err) < 0) {
        kill(child.pid, SIGKILL);
        waitpid(child.pid, NULL, 0);
        return -1;
    }
    *launch = (struct running_command){ .recorder = recorder,
                                        .pid = child.pid,
                                        .has_own_group = command->has_own_group };
    vec_for_each(notice, &child.notices)
        recorder_add_notice(recorder, *notice);
    if (is_target(launch))
        recorder_expect_command(recorder, (uint32_t)child.pid);
    if (command->is_shell || command->run)
        recorder_label_command(recorder, (uint32_t)child.pid, command->is_shell, command->run);
    launch->start_ns = clock_monotonic_ns();
    launch->exec_errno = child_release(&child);
    if (is_target(launch))
        recorder_note_start_up(recorder, fork_ns + clock_monotonic_ns() - launch->start_ns);
    if (launch->exec_errno)
        reap(launch, 0);
    return 0;
}

bool running_command_has_ended(struct running_command *launch)
{
    reap(launch, WNOHANG);
    return launch->has_ended;
}

void running_command_list_processes(const struct running_command *launch, vec_u32 *pids)
{
    AUTO(vec_release) vec_u32 targets = { 0 };
    if (is_target(launch))
        recorder_list_processes(launch->recorder, &targets);
    if (launch->pid)
        vec_push(pids, (uint32_t)launch->pid);
    vec_for_each(pid, &targets)
        if ((pid_t)*pid != launch->pid)
            vec_push(pids, *pid);
}

bool running_command_signal(const struct running_command *launch, int number)
{
    AUTO(vec_release) vec_u32 pids = { 0 };
    running_command_list_processes(launch, &pids);
    vec_for_each(pid, &pids) {
        kill((pid_t)*pid, number);
        /* A stopped process could not act on it. */
        if (number == SIGTERM || (number && launch->has_own_group))
            kill((pid_t)*pid, SIGCONT);
    }
    return pids.len;
}
