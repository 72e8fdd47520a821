/* Hands jobs to a thread, and their ends back to the event loop. */
#include "serve/worker.h"

#include <event2/event.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "base/vec.h"
#include "kernel/privileges.h"

struct worker {
    pthread_t thread;
    int wakeup_fd;
    struct event *wakeup;

    pthread_mutex_t lock; /* guards the rest; only the loop changes `jobs` */
    pthread_cond_t changed;
    VEC(struct job) jobs;
    size_t ran_count; /* of the first jobs */
    bool stopping;
};

static void *work(void *context)
{
    struct worker *worker = context;
    /* Each thread has capabilities of its own, so the recorder cannot give these up for it. */
    privileges_reduce(false);
    pthread_mutex_lock(&worker->lock);
    while (!worker->stopping) {
        if (worker->ran_count == worker->jobs.len) {
            pthread_cond_wait(&worker->changed, &worker->lock);
            continue;
        }
        struct job job = worker->jobs.items[worker->ran_count];
        pthread_mutex_unlock(&worker->lock);
        job.run(job.context);
        pthread_mutex_lock(&worker->lock);
        worker->ran_count++;
        eventfd_write(worker->wakeup_fd, 1);
    }
    pthread_mutex_unlock(&worker->lock);
    return NULL;
}

static void finish_first(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    struct job job = worker->jobs.items[0];
    bool ran = worker->ran_count > 0;
    worker->ran_count -= ran;
    vec_drop_first(&worker->jobs, 1);
    pthread_mutex_unlock(&worker->lock);
    job.finish(job.context, ran);
}

static void on_wakeup(evutil_socket_t fd, short what, void *context)
{
    eventfd_t one;
    if (eventfd_read(fd, &one) == 0)
        finish_first(context);
}

/* Signals are for the loop, so the thread starts with all of them blocked. */
static int start_thread(struct worker *worker)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int status = pthread_create(&worker->thread, NULL, work, worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = status;
    return status == 0 ? 0 : -1;
}

struct worker *worker_new(struct event_base *base, struct error *err)
{
    AUTO_CLOSE int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
    AUTO_FREE struct worker *worker = alloc_one(struct worker);
    *worker = (struct worker){ .wakeup_fd = fd,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .changed = PTHREAD_COND_INITIALIZER };
    if (fd < 0 || start_thread(worker) < 0) {
        error_format_errno(err, "cannot start a thread");
        error_format_remedy(err, "raise the limits on tasks and open files");
        return NULL;
    }
    worker->wakeup = event_new(base, take_fd(&fd), EV_READ | EV_PERSIST, on_wakeup, worker);
    event_add(worker->wakeup, NULL);
    return take_pointer(worker);
}

void worker_free(struct worker *worker)
{
    if (!worker)
        return;
    pthread_mutex_lock(&worker->lock);
    worker->stopping = true;
    pthread_cond_signal(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
    pthread_join(worker->thread, NULL);

    while (worker->jobs.len)
        finish_first(worker);
    vec_free(&worker->jobs);
    event_free(worker->wakeup);
    close(worker->wakeup_fd);
    free(worker);
}

void worker_submit(struct worker *worker, struct job job)
{
    pthread_mutex_lock(&worker->lock);
    vec_push(&worker->jobs, job);
    pthread_cond_signal(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
}

size_t worker_backlog(const struct worker *worker)
{
    return worker->jobs.len;
}
