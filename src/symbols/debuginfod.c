/* Drives libdebuginfod, which is loaded only here: with libcurl it is slow to start, and large. */
#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/identity.h"
#include "base/linkage.h"
#include "base/text.h"
#include "base/units.h"

#define DEFAULT_TIMEOUT_NS (30 * NS_PER_SECOND)
#define LIBRARY "libdebuginfod.so.1"

struct debuginfod_session {
    const struct symbol_options *options;
    debuginfod_client *client;
    __typeof__(debuginfod_begin) *begin;
    __typeof__(debuginfod_end) *end;
    __typeof__(debuginfod_find_debuginfo) *find_debuginfo;
    __typeof__(debuginfod_set_progressfn) *set_progressfn;

    int64_t left_ns; /* of the limit on all of one profile's downloads */
    int64_t deadline_ns;
    const char *path;
    char *failure; /* the first since the last profile */
};

/* The library's callback has no argument for it. */
static __thread struct debuginfod_session *fetching;

static int64_t timeout_ns(const struct debuginfod_session *session)
{
    return session->options->debuginfod_timeout_ns ?: DEFAULT_TIMEOUT_NS;
}

/* Nonzero cancels the download. */
static int on_progress(debuginfod_client *client, long done, long total)
{
    if (fetching->options->progress) {
        AUTO_FREE char *text =
            alloc_printf("downloading debug info for %s: %s", text_basename(fetching->path),
                         total > 0 ? units_share((double)done, (double)total).text : "waiting");
        fetching->options->progress(text);
    }
    return clock_monotonic_ns() > fetching->deadline_ns;
}

/* The library stays loaded, since libcurl and its TLS libraries do not unload cleanly. */
static bool load_library(struct debuginfod_session *session)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    return library && (session->begin = dlsym(library, "debuginfod_begin")) &&
           (session->end = dlsym(library, "debuginfod_end")) &&
           (session->find_debuginfo = dlsym(library, "debuginfod_find_debuginfo")) &&
           (session->set_progressfn = dlsym(library, "debuginfod_set_progressfn")) &&
           (session->client = session->begin());
}

struct debuginfod_session *debuginfod_session_new(const struct symbol_options *options,
                                                  struct error *err)
{
    const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!urls || !urls[strspn(urls, " ")]) {
        error_format(err, "--debuginfod has no server to ask; name one, as in "
                          "'sudo DEBUGINFOD_URLS=https://SERVER hotwalk ...'");
        return NULL;
    }
    AUTO_FREE struct debuginfod_session *session = alloc_one(struct debuginfod_session);
    if (!load_library(session)) {
        error_format(err, "--debuginfod cannot load " LIBRARY "; %s",
                     linkage_library_remedy("install libdebuginfod1"));
        return NULL;
    }
    session->options = options;
    session->left_ns = timeout_ns(session);
    session->set_progressfn(session->client, on_progress);
    return take_pointer(session);
}

void debuginfod_session_free(struct debuginfod_session *session)
{
    if (!session)
        return;
    session->end(session->client);
    free(session->failure);
    free(session);
}

/* After `sudo -E` the cache is in the user's home, where root must leave no files of its own. */
static const struct identity *owner_of_cache(void)
{
    const struct identity *invoker = identity_of_invoker();
    const char *folder = getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR) ?: getenv("XDG_CACHE_HOME") ?: getenv("HOME");
    struct stat status;
    return invoker && folder && stat(folder, &status) == 0 && status.st_uid == invoker->uid
               ? invoker
               : NULL;
}

/* A descriptor, or a negative errno. */
static int download(struct debuginfod_session *session, const char *build_id)
{
    AUTO(identity_leave) struct identity_scope scope = { 0 };
    if (identity_enter(owner_of_cache(), &scope) < 0)
        return -errno;
    fetching = session;
    session->deadline_ns = clock_monotonic_ns() + session->left_ns;
    int fd = session->find_debuginfo(session->client, (const unsigned char *)build_id, 0, NULL);
    session->left_ns = session->deadline_ns - clock_monotonic_ns();
    return fd;
}

int debuginfod_session_fetch(struct debuginfod_session *session, const char *build_id,
                             const char *path)
{
    session->path = path;
    /* With no time left, this still finds a file in the cache. */
    int fd = download(session, build_id);
    if (fd >= 0 || session->failure)
        return fd < 0 ? -1 : fd;
    if (session->left_ns <= 0)
        session->failure = alloc_printf(
            "debuginfod took more than %s, and was stopped at %s; raise --debuginfod-timeout",
            units_duration((double)timeout_ns(session)).text, path);
    else if (fd != -ENOENT)
        session->failure = alloc_printf("debuginfod failed for %s: %s; check DEBUGINFOD_URLS", path,
                                        strerror(-fd));
    return -1;
}

bool debuginfod_session_finish(struct debuginfod_session *session, struct profile *profile)
{
    AUTO_FREE char *failure = take_pointer(session->failure);
    if (failure)
        profile_add_notice(profile, failure);
    session->left_ns = timeout_ns(session);
    return failure != NULL;
}
