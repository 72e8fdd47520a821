/* Thin steps over libbpf. */
#include "kernel/object.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sched.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "base/vec.h"
#include "kernel/priority.h"

enum {
    MAX_HELPER_THREADS = 3,
};

struct bpf_object *object_open(object_bytes *bytes, int types_fd)
{
    AUTO_FREE char *types_path = alloc_printf("/proc/self/fd/%d", types_fd);
    size_t size;
    const void *elf = bytes(&size);
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "hotwalk",
                .btf_custom_path = types_path);
    return bpf_object__open_mem(elf, size, &options);
}

static bool is_common(const struct bpf_map *map)
{
    return bpf_map__type(map) != BPF_MAP_TYPE_PERCPU_ARRAY &&
           bpf_map__type(map) != BPF_MAP_TYPE_PROG_ARRAY;
}

int object_share_maps(struct bpf_object *object, const struct bpf_object *loaded,
                      enum map_sharing sharing)
{
    struct bpf_map *map;
    bpf_object__for_each_map(map, object) {
        if (bpf_map__is_internal(map) || bpf_map__fd(map) >= 0 ||
            (sharing == SHARE_COMMON && !is_common(map)))
            continue;
        const struct bpf_map *shared = bpf_object__find_map_by_name(loaded, bpf_map__name(map));
        int result = shared ? bpf_map__reuse_fd(map, bpf_map__fd(shared)) : 0;
        if (result < 0)
            return result;
    }
    return 0;
}

int object_create_maps(struct bpf_object *object)
{
    struct bpf_map *map;
    bpf_object__for_each_map(map, object) {
        if (bpf_map__is_internal(map) || bpf_map__fd(map) >= 0 || !is_common(map))
            continue;
        LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = bpf_map__map_flags(map));
        AUTO_CLOSE int fd =
            bpf_map_create(bpf_map__type(map), bpf_map__name(map), bpf_map__key_size(map),
                           bpf_map__value_size(map), bpf_map__max_entries(map), &options);
        int result = fd < 0 ? fd : bpf_map__reuse_fd(map, fd);
        if (result < 0)
            return result;
    }
    return 0;
}

struct load_queue {
    struct load *loads;
    size_t count, taken;
};

static void *load_until_empty(void *context)
{
    struct load_queue *queue = context;
    for (size_t i; (i = __atomic_fetch_add(&queue->taken, 1, __ATOMIC_RELAXED)) < queue->count;)
        queue->loads[i].result = queue->loads[i].result ?: bpf_object__load(queue->loads[i].object);
    return NULL;
}

static size_t usable_cpu_count(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? (size_t)CPU_COUNT(&cpus) : CPU_SETSIZE;
}

void object_load_all(struct load *loads, size_t count)
{
    struct load_queue queue = { loads, count };
    pthread_t helpers[MAX_HELPER_THREADS];
    size_t started = 0;
    while (started < ARRAY_LEN(helpers) && started + 1 < MIN(count, usable_cpu_count()) &&
           priority_start_helper(&helpers[started], load_until_empty, &queue))
        started++;
    load_until_empty(&queue);
    while (started)
        pthread_join(helpers[--started], NULL);
}
