/* Opens the embedded objects with libbpf, and joins their maps. */
#include "kernel/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>

#include <core.skel.h>
#include <mode/cpu.skel.h>
#include <tasks.skel.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "kernel/client_hook.h"
#include "kernel/uprobe_links.h"
#include "kernel/used_types.h"

static int print_when_debugging(enum libbpf_print_level level, const char *format, va_list args)
{
    return level != LIBBPF_DEBUG && getenv("HOTWALK_BPF_LOG") ? vfprintf(stderr, format, args) : 0;
}

int programs_share_maps(const struct programs *programs, struct bpf_object *object)
{
    int result = 0;
    vec_for_each(loaded, &programs->objects)
        if (*loaded != object)
            result = result ?: object_share_maps(object, *loaded, SHARE_COMMON);
    vec_for_each(loaded, &programs->walkers.objects)
        result = result ?: object_share_maps(object, *loaded, SHARE_COMMON);
    return result;
}

static int size_or_share_maps(const struct programs *programs, struct bpf_object *object)
{
    if (!programs->objects.len)
        return bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "first_ring"),
                                        programs->ring_bytes);
    return programs_share_maps(programs, object);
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
        vec_push(&programs->attached, { bpf_program__name(program), link });
    }
    return 0;
}

int programs_replace_attached(struct programs *programs, const struct bpf_object *object)
{
    vec_for_each(old, &programs->attached) {
        const struct bpf_program *program = bpf_object__find_program_by_name(object, old->name);
        if (!program || !bpf_program__autoload(program))
            continue;
        struct bpf_link *link = bpf_program__attach(program);
        if (!link)
            return -errno;
        bpf_link__destroy(old->link);
        old->link = link;
    }
    return 0;
}

static void detach_after(struct programs *programs, size_t kept)
{
    while (programs->attached.len > kept)
        bpf_link__destroy(programs->attached.items[--programs->attached.len].link);
}

/* Each of these steps does nothing after a failure. */
static struct load load_begin(object_bytes *bytes, struct bpf_object *opened)
{
    return (struct load){ bytes, opened, opened ? 0 : -errno };
}

static void load_prepare(struct load *load, const struct programs *programs)
{
    if (load->result < 0)
        return;
    uprobe_links_prepare(load->object);
    load->result = size_or_share_maps(programs, load->object)
                       ?: walkers_prepare_object(&programs->walkers, load->object);
}

/* Attaches and keeps the object, or else closes it. Returns the result. */
static int load_end(struct load *load, struct programs *programs, int types_fd)
{
    size_t attached = programs->attached.len;
    int result = load->result ?: attach_all(programs, load->object);
    if (result < 0) {
        detach_after(programs, attached);
        bpf_object__close(load->object);
        return result;
    }
    vec_push(&programs->objects, load->object);
    walkers_serve_object(programs, load->object, load->bytes, types_fd);
    return 0;
}

static int add_object(struct programs *programs, object_bytes *bytes, program_filter *filter,
                      const void *context)
{
    AUTO_CLOSE int types = memfd_create("kernel types", MFD_CLOEXEC);
    if (types < 0)
        return -errno;
    struct load load = load_begin(bytes, object_open(bytes, types));
    if (load.result < 0)
        return load.result;
    struct bpf_program *program;
    bpf_object__for_each_program(program, load.object)
        if (filter)
            bpf_program__set_autoload(program, filter(context, programs->kernel_types, program));
    load.result = used_types_write(programs->kernel_types, &load.object, 1, types);
    load_prepare(&load, programs);
    object_load_all(&load, 1);
    return load_end(&load, programs, types);
}

/* What every recording loads. */
enum {
    CORE,
    TICK,
    TASKS,
    CLIENT,
    FIRST_OBJECT_COUNT,
};

static int open_first_objects(const struct programs *programs, struct load *loads, int types_fd)
{
    object_bytes *const bytes[CLIENT] = { core_bpf__elf_bytes, cpu_bpf__elf_bytes,
                                          tasks_bpf__elf_bytes };
    struct bpf_object *objects[FIRST_OBJECT_COUNT];
    int result = 0;
    for (size_t i = 0; i < FIRST_OBJECT_COUNT; i++) {
        loads[i] = i == CLIENT
                       ? load_begin(NULL, client_hook_open(programs->kernel_types, types_fd))
                       : load_begin(bytes[i], object_open(bytes[i], types_fd));
        objects[i] = loads[i].object;
        result = result ?: loads[i].result;
    }
    return result
               ?: used_types_write(programs->kernel_types, objects, ARRAY_LEN(objects), types_fd);
}

/* The verifier is most of start-up, and takes about as long for the tick as for the rest. */
static int add_first_objects(struct programs *programs)
{
    AUTO_CLOSE int types = memfd_create("kernel types", MFD_CLOEXEC);
    if (types < 0)
        return -errno;
    struct load loads[FIRST_OBJECT_COUNT];
    int result = open_first_objects(programs, loads, types);
    loads[CORE].result = result;
    load_prepare(&loads[CORE], programs);
    object_load_all(&loads[CORE], 1);
    result = load_end(&loads[CORE], programs, types);
    for (size_t i = TICK; i < FIRST_OBJECT_COUNT; i++) {
        loads[i].result = result;
        load_prepare(&loads[i], programs);
    }
    object_load_all(&loads[TICK], FIRST_OBJECT_COUNT - TICK);
    /* A recording goes on without its clients. */
    programs->hears_clients = load_end(&loads[CLIENT], programs, types) == 0;
    result = load_end(&loads[TASKS], programs, types);
    return load_end(&loads[TICK], programs, types) ?: result;
}

int programs_add_object(struct programs *programs, object_bytes *bytes, program_filter *filter,
                        const void *context)
{
    if (programs->kernel_types)
        return add_object(programs, bytes, filter, context);
    programs->kernel_types = kernel_types_load();
    int result = programs->kernel_types ? add_object(programs, bytes, filter, context) : -errno;
    programs_end_loading(programs);
    return result;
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

static int run_once(const struct programs *programs, const char *name)
{
    LIBBPF_OPTS(bpf_test_run_opts, run);
    int result = bpf_prog_test_run_opts(programs_program_fd(programs, name), &run);
    return result < 0 ? result : run.retval ? -EIO : 0;
}

static int prepare_core(struct programs *programs, struct ring_layout rings)
{
    programs->control = map_value(programs, "control_map", sizeof(*programs->control));
    programs->targets = map_value(programs, "target_map", sizeof(*programs->targets));
    programs->symbol = map_value(programs, "symbol_map", sizeof(*programs->symbol));
    if (!programs->control || !programs->targets || !programs->symbol)
        return -errno;
    programs->control->page_size = (uint32_t)getpagesize();
    programs->control->ring_count = rings.count;
    programs->control->cpus_per_ring = rings.cpus_per_ring;
    programs->control->wake_at_bytes = rings.bytes / 4;
    vec_push(&programs->ring_fds, programs_map_fd(programs, "first_ring"));
    int result = add_other_rings(programs, rings.count);
    return result < 0 ? result : run_once(programs, "hotwalk_locate");
}

int programs_begin_loading(struct programs *programs, struct ring_layout rings)
{
    libbpf_set_print(print_when_debugging);
    programs->ring_bytes = rings.bytes;
    programs->kernel_types = kernel_types_load();
    if (!programs->kernel_types)
        return -errno;
    int result = add_first_objects(programs);
    return result < 0 ? result : prepare_core(programs, rings);
}

void programs_end_loading(struct programs *programs)
{
    kernel_types_free(take_pointer(programs->kernel_types));
}

static void unmap_value(void *value, size_t size)
{
    if (value)
        munmap(value, size);
}

void programs_free(struct programs *programs)
{
    detach_after(programs, 0);
    vec_free(&programs->attached);
    for (size_t i = 1; i < programs->ring_fds.len; i++)
        close(programs->ring_fds.items[i]);
    vec_free(&programs->ring_fds);
    unmap_value(programs->control, sizeof(*programs->control));
    unmap_value(programs->targets, sizeof(*programs->targets));
    unmap_value(programs->symbol, sizeof(*programs->symbol));
    walkers_free(&programs->walkers);
    vec_for_each(object, &programs->objects)
        bpf_object__close(*object);
    vec_free(&programs->objects);
}

int programs_program_fd(const struct programs *programs, const char *name)
{
    const struct bpf_program *program = NULL;
    vec_for_each(object, &programs->objects)
        program = program ?: bpf_object__find_program_by_name(*object, name);
    return program ? bpf_program__fd(program) : -1;
}

int programs_tick_fd(const struct programs *programs)
{
    return programs_program_fd(programs, "hotwalk_tick");
}

int programs_map_fd(const struct programs *programs, const char *name)
{
    const struct bpf_map *map = NULL;
    vec_for_each(object, &programs->objects)
        map = map ?: bpf_object__find_map_by_name(*object, name);
    vec_for_each(object, &programs->walkers.objects)
        map = map ?: bpf_object__find_map_by_name(*object, name);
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
    vec_for_each(object, &programs->objects) {
        const uint32_t key = 0;
        if (bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(*object, "cpu_counters"), &key,
                                counts) < 0)
            continue;
        for (int cpu = 0; cpu < cpu_count; cpu++) {
            for (int cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
                sum.lost[cause] += counts[cpu].lost[cause];
            sum.ticks += counts[cpu].ticks;
            sum.overrun_ns += counts[cpu].overrun_ns;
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

int programs_start_iterator(const struct programs *programs, const char *name)
{
    vec_for_each(program, &programs->attached)
        if (strcmp(program->name, name) == 0)
            return bpf_iter_create(bpf_link__fd(program->link));
    return -1;
}
