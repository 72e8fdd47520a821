/* Drives libcurl. Linking it would add dozens of libraries to the start of every subcommand. */
#include "serve/poster.h"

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

struct poster {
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

static size_t keep_start(char *bytes, size_t one, size_t size, void *context)
{
    struct post_result *result = context;
    size_t room = sizeof(result->detail) - 1 - strlen(result->detail);
    strncat(result->detail, bytes, size < room ? size : room);
    return size;
}

static int should_abort(void *context, curl_off_t to_receive, curl_off_t received,
                        curl_off_t to_send, curl_off_t sent)
{
    return ((struct poster *)context)->aborted;
}

static void configure(struct poster *poster, const struct poster_options *options)
{
    const long connect_seconds = 10, total_seconds = 30;
    const char *const headers[] = { "Content-Type: application/json", "Expect:", options->header };
    for (size_t i = 0; i < ARRAY_LEN(headers) && headers[i]; i++)
        poster->headers = poster->curl.slist_append(poster->headers, headers[i]);

    __auto_type set = poster->curl.easy_setopt;
    CURL *handle = poster->handle;
    set(handle, CURLOPT_URL, options->url);
    set(handle, CURLOPT_HTTPHEADER, poster->headers);
    set(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    set(handle, CURLOPT_USERAGENT, "hotwalk/" HOTWALK_VERSION);
    set(handle, CURLOPT_NOSIGNAL, 1L);
    set(handle, CURLOPT_CONNECTTIMEOUT, connect_seconds);
    set(handle, CURLOPT_TIMEOUT, total_seconds);
    set(handle, CURLOPT_ERRORBUFFER, poster->failure);
    set(handle, CURLOPT_WRITEFUNCTION, keep_start);
    set(handle, CURLOPT_NOPROGRESS, 0L);
    set(handle, CURLOPT_XFERINFOFUNCTION, should_abort);
    set(handle, CURLOPT_XFERINFODATA, poster);
    if (options->user) {
        set(handle, CURLOPT_USERNAME, options->user);
        set(handle, CURLOPT_PASSWORD, options->password);
    }
    if (options->ca_file) {
        set(handle, CURLOPT_CAINFO, options->ca_file);
        set(handle, CURLOPT_CAPATH, NULL);
    }
}

struct poster *poster_new(const struct poster_options *options, struct error *err)
{
    AUTO_FREE struct poster *poster = alloc_one(struct poster);
    if (load_curl(&poster->curl, err) < 0)
        return NULL;
    if (!is_url(&poster->curl, options->url)) {
        error_format(err, "the URL is malformed; write it like https://pyroscope.example:4040");
        return NULL;
    }
    poster->handle = poster->curl.easy_init();
    if (!poster->handle) {
        error_format(err, "libcurl does not start; check its installation");
        return NULL;
    }
    configure(poster, options);
    return take_pointer(poster);
}

void poster_free(struct poster *poster)
{
    if (!poster)
        return;
    poster->curl.easy_cleanup(poster->handle);
    poster->curl.slist_free_all(poster->headers);
    free(poster);
}

void poster_post(struct poster *poster, const struct buffer *body, struct post_result *result)
{
    const struct curl *curl = &poster->curl;
    *result = (struct post_result){ 0 };
    curl->easy_setopt(poster->handle, CURLOPT_POSTFIELDSIZE, (long)body->len);
    curl->easy_setopt(poster->handle, CURLOPT_POSTFIELDS, body->items);
    curl->easy_setopt(poster->handle, CURLOPT_WRITEDATA, result);
    CURLcode code = curl->easy_perform(poster->handle);
    if (code != CURLE_OK) {
        snprintf(result->detail, sizeof(result->detail), "%s",
                 *poster->failure ? poster->failure : curl->easy_strerror(code));
        return;
    }
    curl_off_t seconds = 0;
    curl->easy_getinfo(poster->handle, CURLINFO_RESPONSE_CODE, &result->status);
    curl->easy_getinfo(poster->handle, CURLINFO_RETRY_AFTER, &seconds);
    if (seconds > 0)
        result->retry_after_ns = (seconds < INT32_MAX ? seconds : INT32_MAX) * NS_PER_SECOND;
}

void poster_abort(struct poster *poster)
{
    poster->aborted = true;
}
