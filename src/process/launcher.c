/* Passes a descriptor to the launcher, which clones a sibling of itself to use it. */
#include "process/launcher.h"

#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/scope.h"
#include "process/descriptor_message.h"

static struct {
    pid_t pid;
    int socket;
    bool is_reusable;
} launcher;

static void serve_requests(int socket, launched_function *launched)
{
    /* Signals are for hotwalk and for the command. Our end comes with that of the socket. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_NAME, "hw-launcher");
    for (;;) {
        AUTO_CLOSE int channel = descriptor_receive(socket);
        if (channel < 0)
            return;
        pid_t answer = (pid_t)syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
        if (answer == 0) {
            close(socket);
            launched(channel);
        }
        if (answer < 0)
            answer = -errno;
        send(socket, &answer, sizeof(answer), MSG_NOSIGNAL);
    }
}

int launcher_start(launched_function *launched, bool is_reusable, struct error *err)
{
    int ends[2] = { -1, -1 };
    if (launcher.pid)
        return 0;
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    AUTO_CLOSE int near_end = ends[0], far_end = ends[1];
    if (pid < 0) {
        error_format_errno(err, "cannot start a process");
        return error_remedy(err, "raise the limits with 'ulimit -n' and 'ulimit -u'");
    }
    if (pid == 0) {
        close(near_end);
        serve_requests(far_end, launched);
        _exit(EXIT_SUCCESS);
    }
    launcher.pid = pid;
    launcher.socket = take_fd(&near_end);
    launcher.is_reusable = is_reusable;
    return 0;
}

void launcher_stop(void)
{
    if (!launcher.pid)
        return;
    int saved = errno;
    close(launcher.socket);
    kill(launcher.pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(launcher.pid, NULL, 0));
    launcher.pid = 0;
    errno = saved;
}

pid_t launcher_launch(int channel)
{
    pid_t answer = -ECHILD;
    if (!launcher.pid || !descriptor_send(launcher.socket, channel) ||
        TEMP_FAILURE_RETRY(recv(launcher.socket, &answer, sizeof(answer), MSG_WAITALL)) !=
            sizeof(answer))
        answer = -ECHILD;
    if (!launcher.is_reusable)
        launcher_stop();
    if (answer < 0)
        errno = -answer;
    return answer < 0 ? -1 : answer;
}
