/* Drives libcurl. Linking it would add dozens of libraries to the start of every subcommand. */
#include "serve/http_client.h"

#define CURL_DISABLE_TYPECHECK /* its macros cannot see through a function pointer */
#include <curl/curl.h>
#include <dlfcn.h>
#include <stdatomic.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/linkage.h"
#include "base/version.h"

#define CURL_FUNCTIONS(X) \
    X(easy_init)          \
    X(easy_cleanup)       \
    X(easy_setopt)        \
    X(easy_perform)       \
    X(easy_getinfo)       \
    X(easy_strerror) X(url) X(url_set) X(url_cleanup) X(slist_append) X(slist_free_all)

struct curl {
#define DECLARE(name) __typeof__(curl_##name) *(name);
    CURL_FUNCTIONS(DECLARE)
#undef DECLARE
};

struct http_client {
    struct curl curl;
    CURL *handle;
    struct curl_slist *headers;
    char failure[CURL_ERROR_SIZE];
    atomic_bool aborted;
};

/* It is never unloaded: TLS libraries leave handlers behind that run at exit. */
static int load_curl(struct curl *curl, struct error *err)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
    if (!library)
        library = dlopen("libcurl-gnutls.so.4", RTLD_NOW);
    bool complete = library;
#define LOAD(name) complete = complete && (curl->name = dlsym(library, "curl_" #name));
    CURL_FUNCTIONS(LOAD)
#undef LOAD
    if (!complete)
        return error_set(err, "cannot load libcurl.so.4; %s",
                         linkage_library_remedy("install libcurl4, 7.66 or newer"));
    return 0;
}

static bool is_url(const struct curl *curl, const char *text)
{
    CURLU *url = curl->url();
    bool valid = url && curl->url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK;
    curl->url_cleanup(url);
    return valid;
}

#define MAX_ANSWER_BYTES (1 << 20)

static size_t keep_answer(char *bytes, size_t one, size_t size, void *context)
{
    struct post_result *result = context;
    size_t room = sizeof(result->detail) - 1 - strlen(result->detail);
    strncat(result->detail, bytes, size < room ? size : room);
    if (result->answer.len <= MAX_ANSWER_BYTES)
        buffer_add(&result->answer, bytes, size);
    return size;
}

static int should_abort(void *context, curl_off_t to_receive, curl_off_t received,
                        curl_off_t to_send, curl_off_t sent)
{
    return ((struct http_client *)context)->aborted;
}

static void configure(struct http_client *client, const struct http_client_options *options)
{
    const long connect_seconds = 10, total_seconds = 30;
    const char *const headers[] = { "Content-Type: application/json", "Expect:", options->header };
    for (size_t i = 0; i < ARRAY_LEN(headers) && headers[i]; i++)
        client->headers = client->curl.slist_append(client->headers, headers[i]);

    __auto_type set = client->curl.easy_setopt;
    CURL *handle = client->handle;
    set(handle, CURLOPT_URL, options->url);
    set(handle, CURLOPT_HTTPHEADER, client->headers);
    set(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    set(handle, CURLOPT_USERAGENT, "hotwalk/" HOTWALK_VERSION);
    set(handle, CURLOPT_NOSIGNAL, 1L);
    set(handle, CURLOPT_CONNECTTIMEOUT, connect_seconds);
    set(handle, CURLOPT_TIMEOUT, total_seconds);
    set(handle, CURLOPT_ERRORBUFFER, client->failure);
    set(handle, CURLOPT_WRITEFUNCTION, keep_answer);
    set(handle, CURLOPT_NOPROGRESS, 0L);
    set(handle, CURLOPT_XFERINFOFUNCTION, should_abort);
    set(handle, CURLOPT_XFERINFODATA, client);
    if (options->user) {
        set(handle, CURLOPT_USERNAME, options->user);
        set(handle, CURLOPT_PASSWORD, options->password);
    }
    if (options->ca_file) {
        set(handle, CURLOPT_CAINFO, options->ca_file);
        set(handle, CURLOPT_CAPATH, NULL);
    }
}

struct http_client *http_client_new(const struct http_client_options *options, struct error *err)
{
    AUTO_FREE struct http_client *client = alloc_one(struct http_client);
    if (load_curl(&client->curl, err) < 0)
        return NULL;
    if (!is_url(&client->curl, options->url)) {
        error_format(err, "the URL is malformed; write it like https://pyroscope.example:4040");
        return NULL;
    }
    client->handle = client->curl.easy_init();
    if (!client->handle) {
        error_format(err, "libcurl does not start; check its installation");
        return NULL;
    }
    configure(client, options);
    return take_pointer(client);
}

void http_client_free(struct http_client *client)
{
    if (!client)
        return;
    client->curl.easy_cleanup(client->handle);
    client->curl.slist_free_all(client->headers);
    free(client);
}

void http_client_post(struct http_client *client, const struct buffer *body,
                      struct post_result *result)
{
    const struct curl *curl = &client->curl;
    buffer_free(&result->answer);
    *result = (struct post_result){ 0 };
    curl->easy_setopt(client->handle, CURLOPT_POSTFIELDSIZE, (long)body->len);
    curl->easy_setopt(client->handle, CURLOPT_POSTFIELDS, body->items);
    curl->easy_setopt(client->handle, CURLOPT_WRITEDATA, result);
    CURLcode code = curl->easy_perform(client->handle);
    if (code != CURLE_OK || result->answer.len > MAX_ANSWER_BYTES)
        buffer_free(&result->answer);
    if (code != CURLE_OK) {
        snprintf(result->detail, sizeof(result->detail), "%s",
                 *client->failure ? client->failure : curl->easy_strerror(code));
        return;
    }
    curl_off_t seconds = 0;
    curl->easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, &result->status);
    curl->easy_getinfo(client->handle, CURLINFO_RETRY_AFTER, &seconds);
    if (seconds > 0)
        result->retry_after_ns = (seconds < INT32_MAX ? seconds : INT32_MAX) * NS_PER_SECOND;
}

void http_client_abort(struct http_client *client)
{
    client->aborted = true;
}
