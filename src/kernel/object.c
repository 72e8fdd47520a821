/* Thin steps over libbpf. */
#include "kernel/object.h"

#include <bpf/libbpf.h>

#include "base/alloc.h"
#include "base/scope.h"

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
