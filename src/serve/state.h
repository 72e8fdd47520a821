/* What server.c, which owns the parts, shares with routes.c, which answers from them. */
#pragma once

#include "serve/captures.h"
#include "serve/flame.h"
#include "serve/history.h"
#include "serve/server.h"

struct server {
    const struct server_options *options;
    log_function *log;
    struct event_base *base;
    struct endpoint endpoint;
    struct access *access;
    struct http *http;
    struct feed *feed;
    struct captures *captures;
    struct flame *flame;
    struct history *history;
    struct store *store; /* or NULL */
    struct push *push;   /* or NULL */
    struct event *window_timer;
    VEC(struct event *) signals;

    struct bounded_sum window; /* the open one */
    struct bounded_sum totals; /* since the last reset */
    struct recent_windows recent;
    int64_t start_unix_ns;
    uint64_t window_count, folded_in_windows, folded_in_totals;
    int wait_status;
    bool stopping;
};

void server_reset_totals(struct server *server);
http_handler routes_answer;
