/*
 * Python's allocators are wrapped only once a tracer is attached, as an idle service would
 * otherwise pay for each object. The sign for that is its next malloc or its next arena.
 */
#include "heap/python.h"

#include "heap/python_place.h"
#include "heap/sampler.h"
#include "heap/shared.h"
#include "linkage.h"
#include "python_start.h"

enum domain {
    DOMAIN_RAW,
    DOMAIN_MEM,
    DOMAIN_OBJECT,
    DOMAIN_COUNT,
};

struct allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *pointer, size_t size);
    void (*free)(void *context, void *pointer);
};

struct arena_allocator {
    void *context;
    void *(*alloc)(void *context, size_t size);
    void (*free)(void *context, void *pointer, size_t size);
};

OPTIONAL_IMPORT void PyMem_GetAllocator(enum domain domain, struct allocator *allocator);
OPTIONAL_IMPORT void PyMem_SetAllocator(enum domain domain, struct allocator *allocator);
OPTIONAL_IMPORT void PyObject_GetArenaAllocator(struct arena_allocator *allocator);
OPTIONAL_IMPORT void PyObject_SetArenaAllocator(struct arena_allocator *allocator);
OPTIONAL_IMPORT int Py_AtExit(void (*function)(void));
OPTIONAL_IMPORT int Py_IsFinalizing(void);
OPTIONAL_IMPORT int _Py_IsFinalizing(void); /* before 3.13 */
OPTIONAL_IMPORT void *__tls_get_addr(void *variable);

enum {
    MAX_LOADER_SIZE = 256 << 10,
};

static bool is_running, is_wrapped, is_refused;
static struct allocator next[DOMAIN_COUNT];
static struct arena_allocator next_arenas;

#define DEFINE_WRAPPERS(name, domain)                                                             \
    static void *name##_malloc(void *context, size_t size)                                        \
    {                                                                                             \
        if (!probes_are_attached())                                                               \
            return next[domain].malloc(context, size);                                            \
        sampler_begin();                                                                          \
        return sampler_end(next[domain].malloc(context, size), size, false);                      \
    }                                                                                             \
    static void *name##_calloc(void *context, size_t count, size_t size)                          \
    {                                                                                             \
        sampler_begin();                                                                          \
        return sampler_end(next[domain].calloc(context, count, size), count * size, false);       \
    }                                                                                             \
    static void *name##_realloc(void *context, void *pointer, size_t size)                        \
    {                                                                                             \
        struct resizing resizing = sampler_begin_resize(pointer, size);                           \
        return sampler_end_resize(&resizing, next[domain].realloc(context, pointer, size), size); \
    }                                                                                             \
    static void name##_free(void *context, void *pointer)                                         \
    {                                                                                             \
        sampler_on_free(pointer);                                                                 \
        next[domain].free(context, pointer);                                                      \
    }                                                                                             \
    static const struct allocator name##_wrappers = { NULL, name##_malloc, name##_calloc,         \
                                                      name##_realloc, name##_free };

DEFINE_WRAPPERS(raw, DOMAIN_RAW)
DEFINE_WRAPPERS(mem, DOMAIN_MEM)
DEFINE_WRAPPERS(object, DOMAIN_OBJECT)

/*
 * Python's allocators have no context, and that of its debug hooks starts with a letter. Another's
 * hook, such as tracemalloc's, would take ours away with it, and the frees would go unseen.
 */
static bool is_built_in(const struct allocator *allocator, enum domain domain)
{
    return !allocator->context || *(const char *)allocator->context == "rmo"[domain];
}

static bool wrap(enum domain domain, struct allocator wrappers)
{
    struct allocator current;
    PyMem_GetAllocator(domain, &current);
    if (current.free == wrappers.free)
        return true;
    if (!is_built_in(&current, domain))
        return false;
    next[domain] = current;
    /* Other threads may see any mix of old and new, so the context stays, and frees come first. */
    wrappers.context = current.context;
    current.free = wrappers.free;
    PyMem_SetAllocator(domain, &current);
    PyMem_SetAllocator(domain, &wrappers);
    return true;
}

static void wrap_all(void)
{
    if (SHARED_GET(is_wrapped) || __atomic_exchange_n(&is_wrapped, true, __ATOMIC_ACQUIRE))
        return;
    /* With the GIL, raw memory is malloc's. */
    bool is_done = (!python_is_free_threaded() || wrap(DOMAIN_RAW, raw_wrappers)) &&
                   wrap(DOMAIN_MEM, mem_wrappers) && wrap(DOMAIN_OBJECT, object_wrappers);
    SHARED_SET(is_refused, !is_done);
    __atomic_store_n(&is_wrapped, is_done, __ATOMIC_RELEASE);
}

static void *watch_arena(void *context, size_t size)
{
    if (probes_are_attached() && SHARED_GET(is_running))
        wrap_all();
    return next_arenas.alloc(context, size);
}

static void watch_arenas(void)
{
    struct arena_allocator arenas;
    PyObject_GetArenaAllocator(&arenas);
    if (next_arenas.alloc && arenas.alloc != next_arenas.alloc)
        return;
    next_arenas = arenas;
    arenas.alloc = watch_arena;
    PyObject_SetArenaAllocator(&arenas);
}

static void on_end(void)
{
    SHARED_SET(is_running, false);
}

static void on_start(void)
{
    bool has_all = PyMem_GetAllocator && PyMem_SetAllocator && PyObject_GetArenaAllocator &&
                   PyObject_SetArenaAllocator && Py_AtExit && (Py_IsFinalizing || _Py_IsFinalizing);
    if (is_running || !has_all || Py_AtExit(on_end) < 0)
        return;
    python_place_start();
    is_wrapped = false;
    __atomic_store_n(&is_running, true, __ATOMIC_RELEASE);
    /* Without the GIL it has no arenas, and may never call malloc. */
    if (probes_are_attached() || python_is_free_threaded())
        wrap_all();
    else
        watch_arenas();
}

__attribute__((constructor)) static void start(void)
{
    python_on_start(on_start);
}

bool python_is_ending(void)
{
    return SHARED_GET(is_running) && (Py_IsFinalizing ?: _Py_IsFinalizing)();
}

bool python_is_out_of_reach(void)
{
    return !PyMem_SetAllocator || !linkage_is_glibc() || SHARED_GET(is_refused);
}

/* The loader may be moving the table of thread-local variables, which Python would read. */
static bool is_near_loader(uintptr_t addr)
{
    return addr + MAX_LOADER_SIZE - (uintptr_t)__tls_get_addr < 2 * (uintptr_t)MAX_LOADER_SIZE;
}

uint64_t python_visit(uintptr_t caller)
{
    if (!__atomic_load_n(&is_running, __ATOMIC_ACQUIRE) || is_near_loader(caller))
        return 0;
    const void *thread = python_own_thread();
    if (!thread)
        return 0;
    wrap_all();
    return python_place_of(thread);
}
