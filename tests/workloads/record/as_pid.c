/* Runs a command as the PID given, and waits for it. Usage: as_pid PID COMMAND... */
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    pid_t pid = (pid_t)strtol(argv[1], NULL, 10);
    struct clone_args args = { .exit_signal = SIGCHLD,
                               .set_tid = (uintptr_t)&pid,
                               .set_tid_size = 1 };
    long child = syscall(SYS_clone3, &args, sizeof(args));
    if (child == 0)
        return execv(argv[2], argv + 2);
    int status;
    return child != pid || wait(&status) != pid || status != 0;
}
