/* Records without end, and serves, stores and pushes what it records. */
#pragma once

#include "process/command.h"
#include "record/recorder.h"
#include "serve/access.h"
#include "serve/push.h"
#include "serve/store.h"

struct server_options {
    struct recorder_options recorder;
    struct command command; /* used if it has words */
    const char *listen;
    vec_text groups; /* the keys that / and /flame group by */
    bool source;     /* pages have the source of hot functions */
    vec_text source_dirs;
    struct access_options access;
    int64_t window_ns;
    struct store_options store; /* used if it has a path */
    struct push_options push;   /* used if it has a URL */
};

struct server;

/* Checks all that the user gave, and only then starts to record. Keeps `options`. */
struct server *server_new(const struct server_options *options, log_function *log,
                          struct error *err);
void server_free(struct server *server);
DEFINE_FREEP(server)

const struct endpoint *server_endpoint(const struct server *server);
/*
 * Until SIGINT, SIGTERM, SIGHUP or the command's end. Then it stores and pushes the open window.
 * Returns the wait status of a command that ended by itself, or else 0.
 */
int server_run(struct server *server);
