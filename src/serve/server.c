/* Starts the parts, hands each slice to those that sum it, and ends windows. */
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "serve/state.h"

enum {
    MAX_WINDOW_BYTES = 8 << 20,
    MAX_TOTALS_BYTES = 4 << 20,
    MAX_RECENT_BYTES = 4 << 20,
    MAX_RECENT_SECONDS = 3600,
    MIN_CONNECTIONS = 4,
    MAX_CONNECTIONS = 256,
    FAREWELL_SECONDS = 5,
};

/* Clients get an eighth of the descriptors, so that recording and storing never lack one. */
static size_t choose_connection_limit(void)
{
    struct rlimit limit = { .rlim_max = RLIM_INFINITY };
    getrlimit(RLIMIT_NOFILE, &limit); /* the recorder raises the soft limit to the hard one */
    return MIN(MAX(limit.rlim_max / 8, MIN_CONNECTIONS), MAX_CONNECTIONS);
}

static void on_slice(void *context, const struct profile *slice)
{
    struct server *server = context;
    bounded_sum_add_slice(&server->window, slice, MAX_WINDOW_BYTES);
    bounded_sum_add_slice(&server->totals, slice, MAX_TOTALS_BYTES);
    captures_add(server->captures, slice);
}

void server_reset_totals(struct server *server)
{
    server->folded_in_totals += server->totals.folded;
    bounded_sum_free(&server->totals);
    /* The text has no lines or labels, but for those that it is grouped by. */
    server->totals = (struct bounded_sum){
        .detail = server->options->groups.len ? DETAIL_NO_TIMES : DETAIL_NO_LINES,
    };
}

/* Call feed_cut first, so that the window has all samples up to now. */
static void close_window(struct server *server)
{
    struct packed_window *packed = packed_window_new(server->window.profile);
    recent_windows_add(&server->recent, packed);
    recent_windows_trim(&server->recent, MAX_RECENT_SECONDS * NS_PER_SECOND, MAX_RECENT_BYTES);
    if (server->store)
        store_add(server->store, packed);
    packed_window_unref(packed);
    if (server->push)
        push_add(server->push, server->window.profile);

    server->window_count++;
    server->folded_in_windows += server->window.folded;
    bounded_sum_free(&server->window);
    server->window = (struct bounded_sum){ .detail = DETAIL_ALL };
    malloc_trim(0);
}

static void on_window_end(evutil_socket_t fd, short what, void *context)
{
    struct server *server = context;
    loop_schedule(server->window_timer, server->options->window_ns);
    feed_cut(server->feed);
    close_window(server);
}

static void on_signal(evutil_socket_t number, short what, void *context)
{
    struct server *server = context;
    if (number != SIGCHLD || feed_command_has_ended(server->feed, &server->wait_status))
        server->stopping = true;
}

static void catch_signals(struct server *server)
{
    static const int endings[] = { SIGINT, SIGTERM, SIGHUP, SIGCHLD };
    command_remember_inheritance();
    /* A client that leaves, or a limit on file size, is an error of one write. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
        struct sigaction before;
        sigaction(endings[i], NULL, &before);
        if (endings[i] == SIGHUP && before.sa_handler == SIG_IGN)
            continue; /* under nohup */
        struct event *event = evsignal_new(server->base, endings[i], on_signal, server);
        event_priority_set(event, LOOP_URGENT);
        event_add(event, NULL);
        vec_push(&server->signals, event);
    }
}

static void release_signals(struct server *server)
{
    vec_for_each(event, &server->signals)
        event_free(*event);
    vec_free(&server->signals);
}

/* By default glibc keeps a heap for each thread, and each stays at its largest size. */
static void make_heap_shrinkable(void)
{
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
}

static int start_parts(struct server *server, struct error *err)
{
    const struct server_options *options = server->options;
    if (endpoint_parse(options->listen, &server->endpoint, err) < 0)
        return error_prefix(err, "--listen");
    if (!(server->access = access_new(&options->access, &server->endpoint, err)) ||
        !(server->base = loop_new(err)))
        return -1;
    catch_signals(server);

    struct event_base *base = server->base;
    const struct http_limits http_limits = {
        .connections = choose_connection_limit(),
        .request_bytes = 16 << 10,
        .unsent_bytes = 16 << 20,
        .request_ns = 10 * NS_PER_SECOND,
        .answer_ns = 60 * NS_PER_SECOND,
    };
    if (options->push.url &&
        !(server->push =
              push_new(base, &options->push, &options->recorder.labels, server->log, err)))
        return -1;
    if (!(server->http =
              http_new(base, &server->endpoint, &http_limits, routes_answer, server, err)))
        return -1;
    if (options->store.path &&
        !(server->store = store_new(base, &options->store, server->log, err)))
        return -1;
    if (!(server->flame =
              flame_new(base, &server->recent, options->store.path, &options->groups, err)) ||
        (options->source && flame_show_source(server->flame, &options->source_dirs, err) < 0) ||
        !(server->history = history_new(base, &server->recent, options->store.path, err)) ||
        !(server->feed = feed_new(base, &options->recorder, server->log, on_slice, server, err)))
        return -1;
    server->captures = captures_new(base, server->feed, http_limits.connections / 2);
    server->window_timer = evtimer_new(base, on_window_end, server);
    loop_schedule(server->window_timer, options->window_ns);
    return options->command.argv ? feed_launch(server->feed, &options->command, err) : 0;
}

struct server *server_new(const struct server_options *options, log_function *log,
                          struct error *err)
{
    make_heap_shrinkable();
    AUTO(server_freep) struct server *server = alloc_one(struct server);
    server->options = options;
    server->log = log;
    server->start_unix_ns = clock_unix_ns();
    server_reset_totals(server);
    return start_parts(server, err) < 0 ? NULL : take_pointer(server);
}

void server_free(struct server *server)
{
    if (!server)
        return;
    /* From here on a second signal ends the process, should a disk keep a thread for ever. */
    release_signals(server);
    loop_free_event(server->window_timer);
    captures_free(server->captures);
    feed_free(server->feed);
    flame_free(server->flame);
    history_free(server->history);
    http_free(server->http);
    store_free(server->store);
    push_free(server->push);
    access_free(server->access);
    bounded_sum_free(&server->window);
    bounded_sum_free(&server->totals);
    recent_windows_free(&server->recent);
    if (server->base)
        event_base_free(server->base);
    free(server);
}

const struct endpoint *server_endpoint(const struct server *server)
{
    return &server->endpoint;
}

static bool has_work_left(const struct server *server)
{
    return http_is_sending(server->http) || (server->store && store_is_busy(server->store)) ||
           (server->push && outbox_is_busy(push_outbox(server->push)));
}

static void say_farewell(struct server *server)
{
    event_del(server->window_timer);
    feed_stop(server->feed);
    captures_finish(server->captures);
    close_window(server);
    if (server->push)
        outbox_hurry(push_outbox(server->push));

    event_base_loopexit(server->base, &(struct timeval){ .tv_sec = FAREWELL_SECONDS });
    while (has_work_left(server) && !event_base_got_exit(server->base))
        event_base_loop(server->base, EVLOOP_ONCE);

    uint64_t unsent = server->push ? outbox_counts(push_outbox(server->push)).queued_samples : 0;
    if (unsent)
        server->log("stopping with %" PRIu64 " samples not pushed", unsent);
}

int server_run(struct server *server)
{
    while (!server->stopping)
        event_base_loop(server->base, EVLOOP_ONCE);
    say_farewell(server);
    return server->wait_status;
}
