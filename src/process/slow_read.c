/* The thread and its starter each hold a reference, so that neither waits for the other's end. */
#include "process/slow_read.h"

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/scope.h"

enum {
    MAX_THREADS = 16,
    STACK_BYTES = 256 << 10,
};

struct slow_read {
    int references, fd;
    uint64_t offset;
    sem_t done;
    ssize_t got;
    uint8_t page[SLOW_READ_SIZE];
};

static int thread_count;

void slow_read_free(struct slow_read *read)
{
    if (!read || __atomic_sub_fetch(&read->references, 1, __ATOMIC_ACQ_REL))
        return;
    sem_destroy(&read->done);
    free(read);
}

static void *work(void *context)
{
    struct slow_read *read = context;
    read->got = pread(read->fd, read->page, sizeof(read->page), (off_t)read->offset);
    close(read->fd);
    __atomic_sub_fetch(&thread_count, 1, __ATOMIC_RELAXED);
    sem_post(&read->done);
    slow_read_free(read);
    return NULL;
}

/* It takes no signal, since the main thread waits for those. */
static bool start_thread(struct slow_read *read)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool is_started = pthread_create(&thread, &attributes, work, read) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return is_started;
}

struct slow_read *slow_read_start(int fd, uint64_t offset)
{
    struct slow_read *read = alloc_one(struct slow_read);
    *read = (struct slow_read){ 2, fcntl(fd, F_DUPFD_CLOEXEC, 0), offset };
    sem_init(&read->done, 0, 0);
    if (__atomic_add_fetch(&thread_count, 1, __ATOMIC_RELAXED) <= MAX_THREADS && read->fd >= 0 &&
        start_thread(read))
        return read;
    __atomic_sub_fetch(&thread_count, 1, __ATOMIC_RELAXED);
    scope_close(&read->fd);
    free(read);
    return NULL;
}

bool slow_read_wait(struct slow_read *read, int64_t timeout_ns, void *page, ssize_t *got)
{
    int64_t until_ns = clock_read_ns(CLOCK_REALTIME) + timeout_ns;
    const struct timespec until = { until_ns / NS_PER_SECOND, until_ns % NS_PER_SECOND };
    while (sem_timedwait(&read->done, &until) < 0)
        if (errno != EINTR)
            return false;
    if (page)
        memcpy(page, read->page, sizeof(read->page));
    *got = read->got;
    return true;
}
