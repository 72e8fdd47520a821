/*
 * Stands before the program's allocator. While no tracer is attached, an allocation costs two tests
 * and a jump. Frees are watched all the time, since a later recording must not meet a stale block.
 */
#include <dlfcn.h>
#include <errno.h>

#include "heap/exports.h"
#include "heap/sampler.h"
#include "linkage.h"

/* The macros' arguments are declarators, and for free itself both branches are the same call. */
/* NOLINTBEGIN(bugprone-macro-parentheses,bugprone-reserved-identifier,bugprone-branch-clone) */

/* What each name would mean without this library. NULL before the first call, or if nothing. */
static struct {
    int (*posix_memalign)(void **result, size_t alignment, size_t size);
#define ALLOCATES(name, parameters, ...) void *(*name)parameters;
#define RESIZES ALLOCATES
#define FREES(name, parameters, ...) void(*name) parameters;
#include "heap/wrapped.def"
} next;

/* The compiler is told that dlsym never calls back, which it does through malloc. */
static volatile bool has_begun;

/*
 * A program that replaces operator delete seldom replaces every form of new. The others then give
 * out its blocks, whose ends we would not see.
 */
static bool hides_delete, hides_array_delete;

#define HAS_HIDDEN_END(name)                                         \
    (__builtin_strncmp(#name, "_Znw", 4) == 0   ? hides_delete       \
     : __builtin_strncmp(#name, "_Zna", 4) == 0 ? hides_array_delete \
                                                : false)

/* Every sanitizer's runtime has it. */
OPTIONAL_IMPORT void __sanitizer_set_report_path(const char *path);

static void *find_next(const char *name)
{
    void *function = dlsym(RTLD_NEXT, name);
    if (!function) {
        /* The first call takes the message, and the second frees it. */
        while (dlerror())
            continue;
        exports_withdraw(name);
    }
    return function;
}

static void find_overrides(void)
{
    /* Without C++, a search would only make an error. */
    hides_delete = next._ZdlPv && exports_is_overridden("_ZdlPv");
    hides_array_delete = next._ZdaPv && exports_is_overridden("_ZdaPv");
    if (exports_is_overridden("malloc") || exports_is_overridden("posix_memalign"))
        sampler_note_bypassed();
}

/* A process allocates before it has a second thread. dlsym may allocate, and copes with failure. */
__attribute__((constructor)) static void find_all(void)
{
    if (has_begun)
        return;
    has_begun = true;
    int saved = errno;
    /* What this allocates is not the program's. */
    sampler_thread.candidates.countdown = INT64_MAX;
#define ALLOCATES(name, ...) next.name = find_next(#name);
#define RESIZES ALLOCATES
#define FREES ALLOCATES
#include "heap/wrapped.def"
    next.posix_memalign = find_next("posix_memalign");
    exports_seal();
    find_overrides();
    sampler_thread.candidates.countdown = 0;
    errno = saved;
}

/*
 * For a call that comes before the constructor. A sanitizer allocates while it is still finding the
 * C library's functions, and most of those crash until it is done. So it gets only what it asks
 * for, and nothing is sampled yet.
 */
static void find_early(const char *name, void *result)
{
    static __thread volatile bool is_finding;
    if (!__sanitizer_set_report_path) {
        find_all();
    } else if (!has_begun && !is_finding) {
        is_finding = true;
        sampler_thread.candidates.countdown = INT64_MAX;
        /* Not later: dlsym frees its last error, and cannot be called from within that. */
        next.free = dlsym(RTLD_NEXT, "free");
        next.realloc = dlsym(RTLD_NEXT, "realloc");
        void *function = dlsym(RTLD_NEXT, name);
        __builtin_memcpy(result, &function, sizeof(function));
        is_finding = false;
    }
}

/*
 * A weak reference may have been bound to a name before it was withdrawn. Its user takes the
 * function for a quicker way to malloc or free, and gets those.
 */
#define HAS_NEXT(name) \
    (__builtin_expect(next.name != NULL, 1) || (find_early(#name, &next.name), next.name))

#define ALLOCATES(name, parameters, arguments, size)                                               \
    __attribute__((noinline)) static void *watch_##name parameters                                 \
    {                                                                                              \
        if (!HAS_NEXT(name))                                                                       \
            return next.malloc ? next.malloc(size) : NULL;                                         \
        if (HAS_HIDDEN_END(name))                                                                  \
            return next.name arguments;                                                            \
        sampler_begin();                                                                           \
        return sampler_end(next.name arguments, size, false);                                      \
    }                                                                                              \
    EXPORT void *name parameters;                                                                  \
    void *name parameters                                                                          \
    {                                                                                              \
        return next.name && !probes_are_attached() ? next.name arguments : watch_##name arguments; \
    }

#define RESIZES(name, parameters, arguments)                                          \
    __attribute__((noinline)) static void *watch_##name parameters                    \
    {                                                                                 \
        if (!HAS_NEXT(name) && !next.realloc)                                         \
            return NULL;                                                              \
        struct resizing resizing = sampler_begin_resize(pointer, size);               \
        void *result = next.name ? next.name arguments : next.realloc(pointer, size); \
        return sampler_end_resize(&resizing, result, size);                           \
    }                                                                                 \
    EXPORT void *name parameters;                                                     \
    void *name parameters                                                             \
    {                                                                                 \
        return next.name && !probes_are_attached() && !blocks_may_have(pointer)       \
                   ? next.name arguments                                              \
                   : watch_##name arguments;                                          \
    }

#define FREES(name, parameters, arguments)                        \
    __attribute__((noinline)) static void watch_##name parameters \
    {                                                             \
        sampler_on_free(pointer);                                 \
        if (HAS_NEXT(name))                                       \
            next.name arguments;                                  \
        else if (next.free)                                       \
            next.free(pointer);                                   \
    }                                                             \
    EXPORT void name parameters;                                  \
    void name parameters                                          \
    {                                                             \
        if (next.name && !blocks_may_have(pointer))               \
            next.name arguments;                                  \
        else                                                      \
            watch_##name arguments;                               \
    }

#include "heap/wrapped.def"

/* NOLINTEND(bugprone-macro-parentheses,bugprone-reserved-identifier,bugprone-branch-clone) */

EXPORT int posix_memalign(void **result, size_t alignment, size_t size);

int posix_memalign(void **result, size_t alignment, size_t size)
{
    if (!HAS_NEXT(posix_memalign))
        return ENOMEM;
    if (!probes_are_attached())
        return next.posix_memalign(result, alignment, size);
    sampler_begin();
    int error = next.posix_memalign(result, alignment, size);
    sampler_end(error ? NULL : *result, size, false);
    return error;
}
