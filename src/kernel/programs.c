/* Opens the embedded objects with libbpf, and joins their maps. */
#include "kernel/programs.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>

#include <core.skel.h>
#include <mode/memory.skel.h>
#include <mode/network.skel.h>
#include <mode/wall.skel.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "base/text.h"
#include "kernel/kernel_types.h"
#include "kernel/refusal.h"

static const void *(*const object_bytes[MODE_COUNT])(size_t *size) = {
    [MODE_CPU] = core_bpf__elf_bytes,
    [MODE_WALL] = wall_bpf__elf_bytes,
    [MODE_MEMORY] = memory_bpf__elf_bytes,
    [MODE_NETWORK] = network_bpf__elf_bytes,
};

static int print_when_debugging(enum libbpf_print_level level, const char *format, va_list args)
{
    return level != LIBBPF_DEBUG && getenv("HOTWALK_BPF_LOG") ? vfprintf(stderr, format, args) : 0;
}

static int explain_refusal(enum mode mode, int errno_value, struct error *err)
{
    errno = errno_value;
    error_format_errno(err, "the kernel refused the BPF programs for --mode %s", mode_name(mode));
    return refusal_explain_bpf((struct kernel_version){ 5, mode == MODE_WALL ? 18 : 15 }, err);
}

static struct bpf_map *core_map(const struct programs *programs, const char *name)
{
    return bpf_object__find_map_by_name(programs->objects[MODE_CPU], name);
}

static int size_or_share_maps(const struct programs *programs, struct bpf_object *object)
{
    if (object == programs->objects[MODE_CPU])
        return bpf_map__set_max_entries(core_map(programs, "first_ring"), programs->ring_bytes);
    struct bpf_map *map;
    bpf_object__for_each_map(map, object) {
        if (bpf_map__is_internal(map) || bpf_map__type(map) == BPF_MAP_TYPE_PERCPU_ARRAY)
            continue;
        const struct bpf_map *shared = core_map(programs, bpf_map__name(map));
        int result = shared ? bpf_map__reuse_fd(map, bpf_map__fd(shared)) : 0;
        if (result < 0)
            return result;
    }
    return 0;
}

static bool is_splice_program(const struct bpf_program *program)
{
    return text_starts_with(bpf_program__name(program), "on_splice_");
}

/* Keeps the network programs whose hooks this kernel has, and that do not count a byte twice. */
static void choose_network_programs(struct bpf_object *object, const struct btf *btf,
                                    bool with_splices)
{
    bool has_tracepoints =
        btf__find_by_name_kind(btf, "btf_trace_sock_send_length", BTF_KIND_TYPEDEF) > 0;
    struct bpf_program *program;
    bpf_object__for_each_program(program, object) {
        const char *section = bpf_program__section_name(program);
        bool wanted = has_tracepoints;
        if (text_starts_with(section, "fexit/"))
            wanted = (is_splice_program(program) ? with_splices : !has_tracepoints) &&
                     btf__find_by_name_kind(btf, strchr(section, '/') + 1, BTF_KIND_FUNC) > 0;
        bpf_program__set_autoload(program, wanted);
    }
}

static int attach_all(struct programs *programs, struct bpf_object *object)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, object) {
        /* Those that attach themselves name their hook after a slash. */
        if (!strchr(bpf_program__section_name(program), '/') || !bpf_program__autoload(program))
            continue;
        struct bpf_link *link = bpf_program__attach(program);
        if (!link)
            return -errno;
        vec_push(&programs->links, link);
        if (bpf_program__expected_attach_type(program) == BPF_TRACE_ITER)
            programs->thread_iterator = link;
    }
    return 0;
}

static void detach_after(struct programs *programs, size_t kept)
{
    while (programs->links.len > kept)
        bpf_link__destroy(programs->links.items[--programs->links.len]);
}

/* Returns 0 or a negative errno. */
static int load_object(struct programs *programs, const struct btf *kernel, enum mode mode)
{
    AUTO_CLOSE int types = memfd_create("kernel types", MFD_CLOEXEC);
    if (types < 0)
        return -errno;
    AUTO_FREE char *types_path = alloc_printf("/proc/self/fd/%d", types);
    size_t size, attached = programs->links.len;
    const void *bytes = object_bytes[mode](&size);
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "hotwalk",
                .btf_custom_path = types_path);
    struct bpf_object *object = programs->objects[mode] =
        bpf_object__open_mem(bytes, size, &options);
    if (!object)
        return -errno;
    if (mode == MODE_NETWORK)
        choose_network_programs(object, kernel, programs->counts_splices);
    int result = kernel_types_write_used(kernel, bpf_object__btf(object), types);
    if (result == 0)
        result = size_or_share_maps(programs, object);
    if (result == 0)
        result = bpf_object__load(object);
    if (result == 0)
        result = attach_all(programs, object);
    if (result < 0) {
        detach_after(programs, attached);
        bpf_object__close(take_pointer(programs->objects[mode]));
    }
    return result;
}

static int load_mode(struct programs *programs, const struct btf *kernel, enum mode mode,
                     struct error *err)
{
    programs->counts_splices |= mode == MODE_NETWORK;
    int result = load_object(programs, kernel, mode);
    /* A kernel without function tracing still has the tracepoints. */
    if (result < 0 && mode == MODE_NETWORK) {
        programs->counts_splices = false;
        result = load_object(programs, kernel, mode);
    }
    return result < 0 ? explain_refusal(mode, -result, err) : 0;
}

static void *map_value(const struct programs *programs, const char *name, size_t size)
{
    void *value =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, programs_map_fd(programs, name), 0);
    return value == MAP_FAILED ? NULL : value;
}

static int add_other_rings(struct programs *programs, uint32_t count)
{
    uint32_t indexes[MAX_RINGS], added = 0;
    for (; added + 1 < count; added++) {
        int fd =
            bpf_map_create(BPF_MAP_TYPE_RINGBUF, "hotwalk_ring", 0, 0, programs->ring_bytes, NULL);
        if (fd < 0)
            return fd;
        vec_push(&programs->ring_fds, fd);
        indexes[added] = added + 1;
    }
    /* Each update waits for a grace period, but a batch only once. Before 5.19 there are no
     * batches. */
    int table = programs_map_fd(programs, "other_rings");
    if (!added ||
        bpf_map_update_batch(table, indexes, programs->ring_fds.items + 1, &added, NULL) == 0)
        return 0;
    int result = 0;
    for (uint32_t index = 1; index < count && result == 0; index++)
        result = bpf_map_update_elem(table, &index, &programs->ring_fds.items[index], BPF_ANY);
    return result;
}

static int core_program_fd(const struct programs *programs, const char *name)
{
    return bpf_program__fd(bpf_object__find_program_by_name(programs->objects[MODE_CPU], name));
}

static int run_once(const struct programs *programs, const char *name)
{
    LIBBPF_OPTS(bpf_test_run_opts, run);
    int result = bpf_prog_test_run_opts(core_program_fd(programs, name), &run);
    return result < 0 ? result : run.retval ? -EIO : 0;
}

static int prepare_core(struct programs *programs, struct ring_layout rings)
{
    programs->control = map_value(programs, "control_map", sizeof(*programs->control));
    programs->targets = map_value(programs, "target_map", sizeof(*programs->targets));
    programs->symbol = map_value(programs, "symbol_map", sizeof(*programs->symbol));
    if (!programs->control || !programs->targets || !programs->symbol)
        return -errno;
    programs->control->ring_count = rings.count;
    programs->control->cpus_per_ring = rings.cpus_per_ring;
    programs->control->wake_at_bytes = rings.bytes / 4;
    vec_push(&programs->ring_fds, programs_map_fd(programs, "first_ring"));
    int result = add_other_rings(programs, rings.count);
    return result < 0 ? result : run_once(programs, "hotwalk_locate");
}

static void free_btf(struct btf **btf)
{
    btf__free(*btf);
}

int programs_load(struct programs *programs, const struct mode_list *modes,
                  struct ring_layout rings, struct error *err)
{
    libbpf_set_print(print_when_debugging);
    programs->ring_bytes = rings.bytes;
    AUTO(free_btf) struct btf *kernel = kernel_types_load();
    if (!kernel)
        return explain_refusal(MODE_CPU, errno, err);
    if (load_mode(programs, kernel, MODE_CPU, err) < 0)
        return -1;
    int result = prepare_core(programs, rings);
    if (result < 0)
        return explain_refusal(MODE_CPU, -result, err);
    for (size_t i = 0; i < modes->len; i++)
        if (modes->items[i] != MODE_CPU && load_mode(programs, kernel, modes->items[i], err) < 0)
            return -1;
    return 0;
}

static void unmap_value(void *value, size_t size)
{
    if (value)
        munmap(value, size);
}

void programs_free(struct programs *programs)
{
    detach_after(programs, 0);
    vec_free(&programs->links);
    for (size_t i = 1; i < programs->ring_fds.len; i++)
        close(programs->ring_fds.items[i]);
    vec_free(&programs->ring_fds);
    unmap_value(programs->control, sizeof(*programs->control));
    unmap_value(programs->targets, sizeof(*programs->targets));
    unmap_value(programs->symbol, sizeof(*programs->symbol));
    for (int mode = 0; mode < MODE_COUNT; mode++)
        bpf_object__close(programs->objects[mode]);
}

int programs_tick_fd(const struct programs *programs)
{
    return core_program_fd(programs, "hotwalk_tick");
}

int programs_map_fd(const struct programs *programs, const char *name)
{
    const struct bpf_map *map = core_map(programs, name);
    return map ? bpf_map__fd(map) : -1;
}

void programs_mark_target(struct programs *programs, uint32_t id, bool is_target)
{
    __u64 *word = &programs->targets->words[id % MAX_PID / 64];
    if (is_target)
        __atomic_fetch_or(word, 1ULL << id % 64, __ATOMIC_SEQ_CST);
    else
        __atomic_fetch_and(word, ~(1ULL << id % 64), __ATOMIC_SEQ_CST);
}

bool programs_is_target(const struct programs *programs, uint32_t id)
{
    return __atomic_load_n(&programs->targets->words[id % MAX_PID / 64], __ATOMIC_RELAXED) >>
               id % 64 &
           1;
}

struct cpu_counters programs_read_counters(const struct programs *programs)
{
    int cpu_count = libbpf_num_possible_cpus();
    AUTO_FREE struct cpu_counters *counts = alloc_zeroed((size_t)cpu_count, sizeof(*counts));
    struct cpu_counters sum = { 0 };
    for (int mode = 0; mode < MODE_COUNT; mode++) {
        const uint32_t key = 0;
        if (!programs->objects[mode] ||
            bpf_map_lookup_elem(
                bpf_object__find_map_fd_by_name(programs->objects[mode], "cpu_counters"), &key,
                counts) < 0)
            continue;
        for (int cpu = 0; cpu < cpu_count; cpu++) {
            for (int cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
                sum.lost[cause] += counts[cpu].lost[cause];
            sum.ticks += counts[cpu].ticks;
            sum.late_ns += counts[cpu].late_ns;
            sum.skipped_ns += counts[cpu].skipped_ns;
        }
    }
    return sum;
}

const char *programs_kernel_symbol(struct programs *programs, uint64_t addr)
{
    programs->symbol->addr = addr;
    return run_once(programs, "hotwalk_symbol") == 0 ? programs->symbol->text : "";
}

int programs_start_thread_pass(const struct programs *programs)
{
    int fd = bpf_iter_create(bpf_link__fd(programs->thread_iterator));
    return fd < 0 ? -1 : fd;
}
