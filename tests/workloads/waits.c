/*
 * Works and waits as its arguments say, such as "work=50 sleep=20", beside threads that only idle.
 * The amounts are milliseconds, but that of `idle` is a number of threads.
 */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "spin.h"

static char **arguments;
static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t cache_is_locked, jobs;

static int amount(const char *name)
{
    for (char **word = arguments; *word; word++)
        if (strncmp(*word, name, strlen(name)) == 0)
            return (int)strtol(*word + strlen(name), NULL, 10);
    return 0;
}

KEEP static void *heartbeat(void *unused)
{
    for (;;)
        usleep(20000);
    return unused;
}

KEEP static void *idle_worker(void *unused)
{
    sem_wait(&jobs);
    return unused;
}

KEEP static void *flush_cache(void *unused)
{
    pthread_mutex_lock(&cache_lock);
    sem_post(&cache_is_locked);
    usleep(amount("lock=") * 1000);
    pthread_mutex_unlock(&cache_lock);
    return unused;
}

KEEP static void look_up(void)
{
    pthread_mutex_lock(&cache_lock); /* the line that locks */
    pthread_mutex_unlock(&cache_lock);
}

KEEP static void compute(void)
{
    spin(amount("work=") / 1000.0);
}

KEEP static int back_off(void)
{
    int failures = usleep(amount("pause=") * 1000);
    failures += usleep(amount("sleep=") * 1000); /* the line that sleeps */
    return failures;
}

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

KEEP static void save(void)
{
    int fd = open("journal", O_WRONLY | O_CREAT | O_DSYNC, 0600);
    for (double end_ms = now_ms() + amount("sync="); now_ms() < end_ms;)
        if (write(fd, "entry\n", 6) < 0)
            exit(EXIT_FAILURE);
    close(fd);
}

KEEP static void *serve(void *unused)
{
    pthread_t flusher;
    pthread_create(&flusher, NULL, flush_cache, NULL);
    sem_wait(&cache_is_locked);
    look_up();
    compute();
    back_off();
    save();
    return unused;
}

int main(int count, char **words)
{
    arguments = words + 1;
    sem_init(&cache_is_locked, 0, 0);
    sem_init(&jobs, 0, 0);
    pthread_t thread;
    for (int i = 0; i < amount("idle="); i++)
        pthread_create(&thread, NULL, i ? idle_worker : heartbeat, NULL);
    pthread_create(&thread, NULL, serve, NULL);
    return pthread_join(thread, NULL);
}
