/*
 * Serves HTTP with libevent, one request a connection, and bounds what libevent does not: the
 * number of connections, the time a request may take to arrive, and the unsent answers.
 */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "serve/address.h"

struct event_base;
struct http;
struct exchange;

enum status {
    STATUS_OK = 200,
    STATUS_FOUND = 302,
    STATUS_BAD_REQUEST = 400,
    STATUS_UNAUTHORIZED = 401,
    STATUS_FORBIDDEN = 403,
    STATUS_NOT_FOUND = 404,
    STATUS_BAD_METHOD = 405,
    STATUS_TIMEOUT = 408,
    STATUS_HEADERS_TOO_LARGE = 431,
    STATUS_UNAVAILABLE = 503,
};

#define CONTENT_TEXT "text/plain; charset=utf-8"
#define CONTENT_HTML "text/html; charset=utf-8"

struct http_limits {
    size_t connections;
    size_t request_bytes, unsent_bytes;
    int64_t request_ns, answer_ns;
};

struct http_counts {
    uint64_t answered, refused;
    uint64_t cut_off; /* connections ended for passing a limit */
    uint64_t open;
};

/* Gets each well-formed GET or HEAD. It must answer exactly once, now or later. */
typedef void http_handler(void *context, struct exchange *exchange);

/* Writes the port that the kernel chose for port 0 into `endpoint`. */
struct http *http_new(struct event_base *base, struct endpoint *endpoint,
                      const struct http_limits *limits, http_handler *handler, void *context,
                      struct error *err);
/* Every exchange must have been answered. */
void http_free(struct http *http);
struct http_counts http_counts(const struct http *http);
bool http_is_sending(const struct http *http);

/* These may be used only within the handler. They give NULL for what the request lacks. */
const char *exchange_path(const struct exchange *exchange);
const char *exchange_host(const struct exchange *exchange);
const char *exchange_header(const struct exchange *exchange, const char *name);
const char *exchange_parameter(const struct exchange *exchange, const char *name);
/* Gives each parameter in turn, until `visit` returns an error. */
int exchange_visit_parameters(const struct exchange *exchange,
                              int (*visit)(void *context, const char *name, const char *value,
                                           struct error *err),
                              void *context, struct error *err);
/* Reads true, 1, false or 0. Without the parameter, `flag` stays as it is. */
int exchange_read_flag(const struct exchange *exchange, const char *name, bool *flag,
                       struct error *err);
const struct sockaddr *exchange_peer(const struct exchange *exchange);
bool exchange_is_head(const struct exchange *exchange);
/* Whether it asks for a page to show. */
bool exchange_is_from_browser(const struct exchange *exchange);

bool exchange_is_abandoned(const struct exchange *exchange);
void exchange_add_header(struct exchange *exchange, const char *name, const char *value);
/* These three end the exchange. The first takes over the body, and leaves the buffer empty. */
void exchange_answer(struct exchange *exchange, const char *content_type, struct buffer *body);
void exchange_redirect(struct exchange *exchange, const char *location);
__attribute__((format(printf, 3, 4))) void
exchange_refuse(struct exchange *exchange, enum status status, const char *format, ...);
