/* Follows each connection of libevent's HTTP server from its start to its end. */
#include "serve/http.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <event2/listener.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <strings.h>
#include <sys/queue.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/scope.h"
#include "base/text.h"
#include "serve/loop.h"

enum phase {
    PHASE_ACCEPTED, /* libevent has yet to make its connection object */
    PHASE_READING,
    PHASE_HANDLING, /* the handler owes an answer */
    PHASE_SENDING,
    PHASE_SENT,
    /* Refused, with input unread. Closing now would send a TCP reset, which discards the refusal.
     */
    PHASE_DRAINING,
};

/* One connection, with its one request and answer. */
struct exchange {
    TAILQ_ENTRY(exchange) link;
    struct http *http;
    enum phase phase;
    /* Ends the phase: at its time limit, or at once where libevent's callback must return first. */
    struct event *deadline;
    struct bufferevent *stream;
    struct evhttp_connection *connection; /* NULL once libevent has closed it */
    struct evhttp_request *request;
    struct evbuffer_cb_entry *meter; /* counts `received_bytes` */
    struct evkeyvalq parameters;
    size_t received_bytes, body_bytes;
    struct event *drain;
};

struct http {
    struct event_base *base;
    struct evhttp *server;
    struct evconnlistener *listener;
    struct http_limits limits;
    http_handler *handler;
    void *context;
    TAILQ_HEAD(, exchange) exchanges; /* the oldest first */
    size_t unsent_bytes;
    struct http_counts counts;
    bool closing;
};

static const char *status_phrase(enum status status)
{
    /* libevent knows the others. */
    return status == STATUS_HEADERS_TOO_LARGE ? "Request Header Fields Too Large"
           : status == STATUS_TIMEOUT         ? "Request Timeout"
           : status == STATUS_UNAVAILABLE     ? "Service Unavailable"
                                              : NULL;
}

static void exchange_free(struct exchange *exchange)
{
    struct http *http = exchange->http;
    TAILQ_REMOVE(&http->exchanges, exchange, link);
    if (http->counts.open-- == http->limits.connections + 1 && !http->closing)
        evconnlistener_enable(http->listener);
    http->unsent_bytes -= exchange->body_bytes;
    if (exchange->drain) {
        int fd = event_get_fd(exchange->drain);
        event_free(exchange->drain);
        close(fd);
    }
    if (exchange->phase == PHASE_ACCEPTED)
        bufferevent_decref(exchange->stream);
    event_free(exchange->deadline);
    evhttp_clear_headers(&exchange->parameters);
    free(exchange);
}

/* Frees the exchange, or leaves it draining. */
static void hang_up(struct exchange *exchange)
{
    if (exchange->connection)
        evhttp_connection_free(exchange->connection);
    else
        exchange_free(exchange);
}

/* libevent can answer only a request that it has read to the end, so this writes to the socket. */
static void cut_off(struct exchange *exchange, enum status status, const char *why)
{
    exchange->http->counts.cut_off += exchange->phase != PHASE_DRAINING;
    if (exchange->phase == PHASE_READING) {
        AUTO_FREE char *text = alloc_printf("HTTP/1.1 %d %s\r\nContent-Type: " CONTENT_TEXT "\r\n"
                                            "Content-Length: %zu\r\nConnection: close\r\n\r\n%s\n",
                                            status, status_phrase(status), strlen(why) + 1, why);
        send(bufferevent_getfd(exchange->stream), text, strlen(text), MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    hang_up(exchange);
}

static void on_drain(evutil_socket_t fd, short what, void *context)
{
    const size_t discarded_bytes = 1 << 20;
    ssize_t size = recv(fd, NULL, discarded_bytes, MSG_DONTWAIT | MSG_TRUNC);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        exchange_free(context);
}

static bool start_draining(struct exchange *exchange)
{
    struct http *http = exchange->http;
    if (http->closing || http->counts.open > http->limits.connections)
        return false;
    int fd = fcntl(bufferevent_getfd(exchange->stream), F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return false;
    shutdown(fd, SHUT_WR);
    exchange->phase = PHASE_DRAINING;
    exchange->drain = event_new(http->base, fd, EV_READ | EV_PERSIST, on_drain, exchange);
    event_add(exchange->drain, NULL);
    loop_schedule(exchange->deadline, 2 * NS_PER_SECOND);
    return true;
}

static void on_close(struct evhttp_connection *connection, void *context)
{
    struct exchange *exchange = context;
    evhttp_connection_set_closecb(connection, NULL, NULL);
    evbuffer_remove_cb_entry(bufferevent_get_input(exchange->stream), exchange->meter);
    exchange->connection = NULL;
    if (exchange->phase == PHASE_HANDLING) {
        /* libevent frees the requests that it still holds, and leaves the others to us. */
        if (!evhttp_request_get_connection(exchange->request))
            evhttp_request_free(exchange->request);
        exchange->request = NULL;
    } else if (exchange->phase != PHASE_READING || !start_draining(exchange)) {
        exchange_free(exchange);
    }
}

static bool is_too_large(const struct exchange *exchange)
{
    return exchange->received_bytes > exchange->http->limits.request_bytes;
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context)
{
    struct exchange *exchange = context;
    exchange->received_bytes += change->n_added;
    if (exchange->phase == PHASE_READING && is_too_large(exchange))
        event_active(exchange->deadline, EV_TIMEOUT, 0);
}

/* Idle connections make way for new ones, so that holding many open locks nobody out. */
static void make_room(struct http *http)
{
    static const enum phase victims[] = { PHASE_DRAINING, PHASE_READING };
    for (size_t i = 0; http->counts.open > http->limits.connections && i < ARRAY_LEN(victims);
         i++) {
        struct exchange *oldest = TAILQ_FIRST(&http->exchanges);
        while (oldest && oldest->phase != victims[i])
            oldest = TAILQ_NEXT(oldest, link);
        if (oldest) {
            cut_off(oldest, STATUS_UNAVAILABLE, "too many connections are open; try again later");
            return;
        }
    }
}

/*
 * libevent 2.1 announces a new connection only by asking for its stream. By now it has made the
 * connection, and set it as the argument of the stream's callbacks.
 */
static void adopt(struct exchange *exchange)
{
    void *connection;
    bufferevent_getcb(exchange->stream, NULL, NULL, NULL, &connection);
    if (!connection) {
        exchange_free(exchange);
        return;
    }
    bufferevent_decref(exchange->stream);
    exchange->phase = PHASE_READING;
    exchange->connection = connection;
    exchange->meter = evbuffer_add_cb(bufferevent_get_input(exchange->stream), on_input, exchange);
    bufferevent_setwatermark(exchange->stream, EV_READ, 0,
                             2 * exchange->http->limits.request_bytes);
    evhttp_connection_set_closecb(connection, on_close, exchange);
    loop_schedule(exchange->deadline, exchange->http->limits.request_ns);
    make_room(exchange->http);
}

static const char too_large[] =
    "the request is too large; send a shorter address and fewer headers";

static void on_deadline(evutil_socket_t fd, short what, void *context)
{
    struct exchange *exchange = context;
    if (exchange->phase == PHASE_ACCEPTED)
        adopt(exchange);
    else if (exchange->phase == PHASE_SENT || exchange->phase == PHASE_DRAINING)
        hang_up(exchange);
    else if (is_too_large(exchange))
        cut_off(exchange, STATUS_HEADERS_TOO_LARGE, too_large);
    else
        cut_off(exchange, STATUS_TIMEOUT, "the request took too long to arrive; send it at once");
}

static struct bufferevent *on_accept(struct event_base *base, void *context)
{
    struct http *http = context;
    struct exchange *exchange = alloc_one(struct exchange);
    exchange->http = http;
    exchange->stream = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    bufferevent_incref(exchange->stream);
    exchange->deadline = evtimer_new(base, on_deadline, exchange);
    event_active(exchange->deadline, EV_TIMEOUT, 0);
    TAILQ_INIT(&exchange->parameters);
    TAILQ_INSERT_TAIL(&http->exchanges, exchange, link);
    /* libevent would accept all that wait, and use up the descriptors, before any makes way. */
    if (++http->counts.open > http->limits.connections)
        evconnlistener_disable(http->listener);
    return exchange->stream;
}

static size_t count_headers(struct evhttp_request *request, const char *name)
{
    size_t count = 0;
    const struct evkeyval *header = TAILQ_FIRST(evhttp_request_get_input_headers(request));
    for (; header; header = TAILQ_NEXT(header, next))
        count += strcasecmp(header->key, name) == 0;
    return count;
}

static void on_request(struct evhttp_request *request, void *context)
{
    struct http *http = context;
    struct exchange *exchange = TAILQ_FIRST(&http->exchanges);
    while (exchange->connection != evhttp_request_get_connection(request))
        exchange = TAILQ_NEXT(exchange, link);
    exchange->phase = PHASE_HANDLING;
    exchange->request = request;
    event_del(exchange->deadline);

    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
    if (is_too_large(exchange)) {
        exchange_refuse(exchange, STATUS_HEADERS_TOO_LARGE, "%s", too_large);
    } else if (evhttp_request_get_command(request) != EVHTTP_REQ_GET &&
               !exchange_is_head(exchange)) {
        exchange_add_header(exchange, "Allow", "GET, HEAD");
        exchange_refuse(exchange, STATUS_BAD_METHOD, "nothing here can be changed; use GET");
    } else if (count_headers(request, "Host") > 1) {
        exchange_refuse(exchange, STATUS_BAD_REQUEST, "there are several Host headers; send one");
    } else if (query && evhttp_parse_query_str(query, &exchange->parameters) < 0) {
        exchange_refuse(exchange, STATUS_BAD_REQUEST,
                        "the query is malformed; write it like ?name=value&other=value");
    } else {
        http->handler(http->context, exchange);
    }
}

static void resume_accepting(evutil_socket_t fd, short what, void *listener)
{
    evconnlistener_enable(listener);
}

/* When accept() fails, as for lack of descriptors, the waiting client would spin the loop. */
static void pause_accepting(struct evconnlistener *listener, void *unused)
{
    const struct timeval pause = { .tv_usec = 200000 };
    evconnlistener_disable(listener);
    event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume_accepting, listener,
                    &pause);
}

static struct evconnlistener *listen_on(struct event_base *base, struct endpoint *endpoint,
                                        int backlog, struct error *err)
{
    struct sockaddr *address = (struct sockaddr *)&endpoint->address;
    AUTO_FREE char *spelled = endpoint_spell(endpoint);
    struct evconnlistener *listener = evconnlistener_new_bind(
        base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
        backlog, address, (int)endpoint->address_size);
    if (!listener) {
        error_format_errno(err, "cannot listen on %s", spelled);
        error_format_remedy(err, "choose another address or port with --listen");
        return NULL;
    }
    getsockname(evconnlistener_get_fd(listener), address, &endpoint->address_size);
    evconnlistener_set_error_cb(listener, pause_accepting);
    return listener;
}

struct http *http_new(struct event_base *base, struct endpoint *endpoint,
                      const struct http_limits *limits, http_handler *handler, void *context,
                      struct error *err)
{
    struct evconnlistener *listener = listen_on(base, endpoint, SOMAXCONN, err);
    if (!listener)
        return NULL;
    struct http *http = alloc_one(struct http);
    *http =
        (struct http){ .base = base, .limits = *limits, .handler = handler, .context = context };
    TAILQ_INIT(&http->exchanges);
    http->listener = listener;
    http->server = evhttp_new(base);
    evhttp_bind_listener(http->server, listener);
    evhttp_set_bevcb(http->server, on_accept, http);
    evhttp_set_gencb(http->server, on_request, http);
    evhttp_set_allowed_methods(http->server, UINT16_MAX);
    evhttp_set_max_body_size(http->server, (ev_ssize_t)limits->request_bytes);
    return http;
}

void http_free(struct http *http)
{
    if (!http)
        return;
    http->closing = true;
    evhttp_free(http->server);
    for (struct exchange *next, *each = TAILQ_FIRST(&http->exchanges); each; each = next) {
        next = TAILQ_NEXT(each, link);
        exchange_free(each);
    }
    free(http);
}

struct http_counts http_counts(const struct http *http)
{
    return http->counts;
}

bool http_is_sending(const struct http *http)
{
    return http->unsent_bytes > 0;
}

const char *exchange_path(const struct exchange *exchange)
{
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(exchange->request));
    return path && *path ? path : "/";
}

const char *exchange_host(const struct exchange *exchange)
{
    /* An absolute address in the request line overrides the header. */
    const char *host = evhttp_uri_get_host(evhttp_request_get_evhttp_uri(exchange->request));
    return host ? host : exchange_header(exchange, "Host");
}

const char *exchange_header(const struct exchange *exchange, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(exchange->request), name);
}

const char *exchange_parameter(const struct exchange *exchange, const char *name)
{
    return evhttp_find_header(&exchange->parameters, name);
}

int exchange_visit_parameters(const struct exchange *exchange,
                              int (*visit)(void *context, const char *name, const char *value,
                                           struct error *err),
                              void *context, struct error *err)
{
    const struct evkeyval *parameter = TAILQ_FIRST(&exchange->parameters);
    for (; parameter; parameter = TAILQ_NEXT(parameter, next))
        if (visit(context, parameter->key, parameter->value, err) < 0)
            return -1;
    return 0;
}

int exchange_read_flag(const struct exchange *exchange, const char *name, bool *flag,
                       struct error *err)
{
    const char *text = exchange_parameter(exchange, name);
    if (!text)
        return 0;
    *flag = strcmp(text, "true") == 0 || strcmp(text, "1") == 0;
    if (!*flag && strcmp(text, "false") != 0 && strcmp(text, "0") != 0)
        return error_set(err, "%s=%.40s is not valid; give true or false", name, text);
    return 0;
}

const struct sockaddr *exchange_peer(const struct exchange *exchange)
{
    return evhttp_connection_get_addr(exchange->connection);
}

bool exchange_is_head(const struct exchange *exchange)
{
    return evhttp_request_get_command(exchange->request) == EVHTTP_REQ_HEAD;
}

bool exchange_is_from_browser(const struct exchange *exchange)
{
    /* Java's HTTP client lists text/html and image/gif by default, whatever it fetches. */
    const char *accepted = exchange_header(exchange, "Accept");
    return accepted && strstr(accepted, "text/html") &&
           !text_starts_with(accepted, "text/html, image/gif");
}

bool exchange_is_abandoned(const struct exchange *exchange)
{
    if (!exchange->connection)
        return true;
    struct pollfd socket = { .fd = bufferevent_getfd(exchange->stream), .events = POLLRDHUP };
    return poll(&socket, 1, 0) > 0;
}

void exchange_add_header(struct exchange *exchange, const char *name, const char *value)
{
    if (exchange->request)
        evhttp_add_header(evhttp_request_get_output_headers(exchange->request), name, value);
}

/* Hangs up on clients that have not read their answers, the oldest connection first. */
static void make_room_to_send(struct http *http, size_t size)
{
    for (struct exchange *next, *each = TAILQ_FIRST(&http->exchanges);
         each && http->unsent_bytes + size > http->limits.unsent_bytes; each = next) {
        next = TAILQ_NEXT(each, link);
        if (each->phase == PHASE_SENDING) {
            http->counts.cut_off++;
            hang_up(each);
        }
    }
}

static void free_body(const void *bytes, size_t size, void *unused)
{
    free((void *)bytes);
}

/* Whatever the answer says, libevent keeps some connections open, as after a CONNECT. */
static void on_sent(struct evhttp_request *request, void *context)
{
    struct exchange *exchange = context;
    exchange->phase = PHASE_SENT;
    event_active(exchange->deadline, EV_TIMEOUT, 0);
}

static void send_answer(struct exchange *exchange, enum status status, const char *content_type,
                        struct buffer *body)
{
    struct http *http = exchange->http;
    if (!exchange->request) {
        buffer_free(body);
        exchange_free(exchange);
        return;
    }
    AUTO_FREE char *length = alloc_printf("%zu", body->len);
    exchange_add_header(exchange, "Content-Type", content_type);
    exchange_add_header(exchange, "Content-Length", length);
    exchange_add_header(exchange, "Connection", "close");
    exchange_add_header(exchange, "Cache-Control", "no-store");
    exchange_add_header(exchange, "X-Content-Type-Options", "nosniff");
    evhttp_request_set_on_complete_cb(exchange->request, on_sent, exchange);

    if (body->len && !exchange_is_head(exchange)) {
        make_room_to_send(http, body->len);
        exchange->body_bytes = body->len;
        http->unsent_bytes += body->len;
        evbuffer_add_reference(evhttp_request_get_output_buffer(exchange->request),
                               take_pointer(body->items), exchange->body_bytes, free_body, NULL);
    }
    buffer_free(body);
    exchange->phase = PHASE_SENDING;
    loop_schedule(exchange->deadline, http->limits.answer_ns);
    evhttp_send_reply(exchange->request, status, status_phrase(status), NULL);
}

void exchange_answer(struct exchange *exchange, const char *content_type, struct buffer *body)
{
    exchange->http->counts.answered++;
    send_answer(exchange, STATUS_OK, content_type, body);
}

void exchange_redirect(struct exchange *exchange, const char *location)
{
    exchange_add_header(exchange, "Location", location);
    exchange->http->counts.answered++;
    send_answer(exchange, STATUS_FOUND, CONTENT_TEXT, &(struct buffer){ 0 });
}

void exchange_refuse(struct exchange *exchange, enum status status, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);

    struct buffer body = { 0 };
    text_add_clean(&body, text, strlen(text));
    buffer_add_char(&body, '\n');
    exchange->http->counts.refused++;
    send_answer(exchange, status, CONTENT_TEXT, &body);
}
