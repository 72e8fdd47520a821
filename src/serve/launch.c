/* Starts, reaps and ends the command. */
#include "serve/launch.h"

#include <sys/wait.h>

#include "base/clock.h"

#define GRACE_NS (3 * NS_PER_SECOND)

int launch_start(struct launch *launch, struct recorder *recorder, const struct command *command,
                 struct error *err)
{
    AUTO(child_free) struct child child = { .channel = -1 };
    if (child_start(&child, command, err) < 0)
        return -1;
    if (child.notice)
        recorder_add_notice(recorder, child.notice);
    if (recorder_options(recorder)->target.commands)
        recorder_expect_command(recorder, (uint32_t)child.pid, child.executable);
    int failure = child_release(&child);
    if (failure) {
        waitpid(child.pid, NULL, 0);
        errno = failure;
        error_format_errno(err, "cannot run %s", command->argv[0]);
        return error_remedy(err, "check its spelling, its permissions and PATH");
    }
    launch->pid = child.pid;
    return 0;
}

bool launch_has_ended(struct launch *launch)
{
    if (launch->pid && waitpid(launch->pid, &launch->wait_status, WNOHANG) > 0) {
        launch->pid = 0;
        launch->has_ended = true;
    }
    return launch->has_ended;
}

/* Returns false if no process is left. */
static bool send_to_all(struct launch *launch, struct recorder *recorder, int number)
{
    AUTO(vec_release) vec_u32 pids = { 0 };
    if (recorder_options(recorder)->target.commands)
        recorder_list_processes(recorder, &pids);
    if (!launch_has_ended(launch))
        kill(launch->pid, number);
    vec_for_each(pid, &pids)
        if ((pid_t)*pid != launch->pid)
            kill((pid_t)*pid, number);
    return launch->pid || pids.len;
}

void launch_stop(struct launch *launch, struct recorder *recorder)
{
    if (!launch->pid)
        return;
    int64_t deadline_ns = clock_monotonic_ns() + GRACE_NS;
    send_to_all(launch, recorder, SIGTERM);
    send_to_all(launch, recorder, SIGCONT); /* a stopped process could not act on it */
    while (send_to_all(launch, recorder, clock_monotonic_ns() < deadline_ns ? 0 : SIGKILL) &&
           clock_monotonic_ns() < deadline_ns + GRACE_NS)
        nanosleep(&(struct timespec){ .tv_nsec = 10 * NS_PER_MS }, NULL);
}
