/* Queues windows for the thread that writes them, and counts those that do not make it. */
#include "serve/store.h"

#include "base/alloc.h"
#include "serve/worker.h"

enum {
    MAX_QUEUED_WINDOWS = 360,
    MAX_QUEUED_BYTES = 4 << 20,
};

struct store {
    struct folder *folder; /* used by the worker alone */
    struct worker *worker;
    log_function *log;
    size_t queued_bytes;
    struct store_counts counts;
    bool failing;
};

struct writing {
    struct store *store;
    struct packed_window *window;
    int status;
    struct error err;
    struct folder_usage usage;
};

struct store *store_new(struct event_base *base, const struct store_options *options,
                        log_function *log, struct error *err)
{
    AUTO(folder_freep) struct folder *folder = folder_open(options->path, options->limits, err);
    struct worker *worker = folder ? worker_new(base, err) : NULL;
    if (!worker)
        return NULL;
    struct store *store = alloc_one(struct store);
    store->counts.usage = folder_usage(folder);
    store->folder = take_pointer(folder);
    store->worker = worker;
    store->log = log;
    return store;
}

void store_free(struct store *store)
{
    if (!store)
        return;
    worker_free(store->worker);
    folder_free(store->folder);
    free(store);
}

static void count_drop(struct store *store, const char *why)
{
    store->counts.dropped++;
    if (!store->failing)
        store->log("%s; recording goes on, and windows are left out until that is mended", why);
    store->failing = true;
}

static void write_window(void *context)
{
    struct writing *writing = context;
    struct folder *folder = writing->store->folder;
    writing->status =
        folder_add(folder, writing->window->stretch, &writing->window->pprof, &writing->err);
    writing->usage = folder_usage(folder);
}

static void finish_writing(void *context, bool ran)
{
    AUTO_FREE struct writing *writing = context;
    struct store *store = writing->store;
    store->queued_bytes -= writing->window->pprof.len;
    packed_window_unref(writing->window);
    if (!ran)
        return;
    store->counts.usage = writing->usage;
    if (writing->status < 0) {
        count_drop(store, writing->err.message);
        return;
    }
    store->counts.written++;
    /* While there is a backlog, the next drop may be just ahead. */
    if (store->failing && !store_is_busy(store)) {
        store->log("windows are being stored again");
        store->failing = false;
    }
}

void store_add(struct store *store, struct packed_window *window)
{
    if (worker_backlog(store->worker) >= MAX_QUEUED_WINDOWS ||
        store->queued_bytes >= MAX_QUEUED_BYTES) {
        count_drop(store, "the disk does not keep up");
        return;
    }
    struct writing *writing = alloc_one(struct writing);
    writing->store = store;
    writing->window = packed_window_ref(window);
    store->queued_bytes += window->pprof.len;
    worker_submit(store->worker, (struct job){ write_window, finish_writing, writing });
}

bool store_is_busy(const struct store *store)
{
    return worker_backlog(store->worker) > 0;
}

struct store_counts store_counts(const struct store *store)
{
    return store->counts;
}
