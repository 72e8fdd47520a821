/* Posts JSON to one URL through libcurl, which is loaded only here. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/scope.h"

struct http_client_options {
    const char *url;
    const char *user, *password; /* for basic authentication, or NULL */
    const char *header;          /* one more line, or NULL */
    const char *ca_file;         /* NULL for the system's authorities */
};

struct post_result {
    long status;            /* 0 if no answer came */
    int64_t retry_after_ns; /* as the server asked, or 0 */
    char detail[256];       /* the answer's start, or why none came */
    struct buffer answer;   /* all of it, or nothing if that is too long; the caller frees it */
};

struct http_client;

/* Copies the options. */
struct http_client *http_client_new(const struct http_client_options *options, struct error *err);
void http_client_free(struct http_client *client);
DEFINE_FREEP(http_client)

/* Blocks, for at most half a minute. `result` is zeroed, or that of an earlier call. */
void http_client_post(struct http_client *client, const struct buffer *body,
                      struct post_result *result);
/* Ends the post under way and all later ones. May be called from another thread. */
void http_client_abort(struct http_client *client);
