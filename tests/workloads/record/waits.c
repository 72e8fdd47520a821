/* Waits in the way that the first argument names. It prints the seconds that it measured itself. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../spin.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static double now_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

KEEP static void work(void)
{
    spin(0.01);
}

KEEP static void rest(void)
{
    usleep(30000);
}

static void work_and_rest(int rounds)
{
    double start = now_seconds();
    for (int i = 0; i < rounds; i++) {
        work();
        rest();
    }
    printf("%f %f\n", now_seconds() - start, thread_cpu_seconds());
}

KEEP static void *queue_up(void *unused)
{
    for (int i = 0; i < 5; i++) {
        pthread_mutex_lock(&lock); /* the convoy waits here */
        rest();
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

KEEP static void *await_peer(void *unused)
{
    int ends[2];
    char byte;
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0)
        recv(ends[0], &byte, 1, 0); /* the socket waits here */
    return NULL;
}

KEEP static void *sleep_for_good(void *unused)
{
    pause();
    return NULL;
}

KEEP static void *nap(void *unused)
{
    usleep(2000);
    return NULL;
}

KEEP static void *sleep_then_exec(void *unused)
{
    usleep(300000);
    execlp("sleep", "sleep", "0.05", NULL);
    return NULL;
}

/* Each sleep is shorter than a pass over the idle threads, which come before this one. */
KEEP static void *blink(void *unused)
{
    for (int i = 0; i < 5000; i++)
        usleep(1);
    exit(0);
}

static void blink_among_idle(int count)
{
    pthread_t thread;
    for (int i = 0; i <= count; i++)
        if (pthread_create(&thread, NULL, i < count ? sleep_for_good : blink, NULL))
            exit(1);
    pthread_join(thread, NULL);
}

static void run_threads(void *(*body)(void *), int count)
{
    pthread_t *threads = calloc((size_t)count, sizeof(*threads));
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 65536);
    for (int i = 0; i < count; i++)
        if (pthread_create(&threads[i], &small, body, NULL))
            exit(1);
    puts("started");
    fflush(stdout);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

int main(int argc, char **argv)
{
    int count = (int)strtol(argv[2], NULL, 10);
    if (strcmp(argv[1], "duty") == 0)
        work_and_rest(count);
    else if (strcmp(argv[1], "convoy") == 0)
        run_threads(queue_up, count);
    else if (strcmp(argv[1], "socket") == 0)
        run_threads(await_peer, count);
    else if (strcmp(argv[1], "naps") == 0)
        run_threads(nap, count);
    else if (strcmp(argv[1], "blinks") == 0)
        blink_among_idle(count);
    else if (strcmp(argv[1], "exec") == 0)
        run_threads(sleep_then_exec, count);
    else
        run_threads(sleep_for_good, count);
    return 0;
}
