/* Threads and forks in the arrangement that the first argument names. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../spin.h"

static double seconds;

KEEP static void *in_alpha(void *unused)
{
    pthread_setname_np(pthread_self(), "alpha");
    spin(seconds);
    return NULL;
}

KEEP static void *in_beta(void *unused)
{
    pthread_setname_np(pthread_self(), "beta");
    spin(seconds);
    return NULL;
}

KEEP static void *fork_child(void *unused)
{
    if (fork() == 0) {
        printf("%d\n", getpid());
        fflush(stdout);
        spin(seconds);
        _exit(0);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t alpha, beta;
    seconds = strtod(argv[2], NULL);
    if (strcmp(argv[1], "orphan") == 0) {
        fork_child(NULL);
    } else if (strcmp(argv[1], "fork-in-thread") == 0) {
        pthread_create(&alpha, NULL, fork_child, NULL);
        pthread_join(alpha, NULL);
        wait(NULL);
    } else {
        pthread_create(&alpha, NULL, in_alpha, NULL);
        pthread_create(&beta, NULL, in_beta, NULL);
        if (strcmp(argv[1], "leader-exits") == 0)
            pthread_exit(NULL);
        pthread_join(alpha, NULL);
        pthread_join(beta, NULL);
    }
    return 0;
}
