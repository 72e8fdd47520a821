/*
 * Usage: turns THREADS MILLISECONDS [PORT_NAME]
 * Spins in each thread, and then says on standard error how many CPUs it was allowed, and how often
 * it was continued. With a name, it holds that abstract socket meanwhile, as a server does its
 * port.
 */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "spin.h"

enum {
    MAX_THREADS = 8
};

static double seconds;
static volatile sig_atomic_t continued;

static void count_continuation(int number)
{
    continued++;
}

KEEP static void *work(void *unused)
{
    spin(seconds);
    return NULL;
}

static int hold_port(const char *name)
{
    struct sockaddr_un address = { AF_UNIX };
    snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%s", name);
    return bind(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr *)&address, sizeof(address));
}

int main(int argc, char **argv)
{
    int count = (int)strtol(argv[1], NULL, 10);
    seconds = strtod(argv[2], NULL) / 1000;
    if (count > MAX_THREADS || (argc > 3 && hold_port(argv[3]) < 0))
        return 1;
    signal(SIGCONT, count_continuation);
    pthread_t threads[MAX_THREADS];
    for (int i = 1; i < count; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    work(NULL);
    for (int i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof(cpus), &cpus);
    fprintf(stderr, "cpus %d continued %d\n", CPU_COUNT(&cpus), continued);
    return 0;
}
