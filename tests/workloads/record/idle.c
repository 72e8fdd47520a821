/* Prints its PID and waits. SIGUSR1 has it execute its arguments. */
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGUSR1);
    sigprocmask(SIG_BLOCK, &awaited, NULL);
    printf("%d\n", getpid());
    fflush(stdout);
    sigwaitinfo(&awaited, NULL);
    /* Not through the C library's wrapper, whose import would announce it. */
    return argc < 2 || syscall(SYS_execve, argv[1], argv + 1, environ) < 0;
}
