/* A walker is loaded once for each array of slots, with the type of the programs that use it. */
#include "kernel/walkers.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>

#include <walker_skeletons.h>

#include "base/clock.h"
#include "base/scope.h"
#include "base/text.h"
#include "kernel/programs.h"
#include "kernel/refusal.h"

#define SLEEPING_SECTION "iter.s/"
#define LOADED_WALKERS_MAP ".rodata.walkers"

enum {
    MAX_MAPS_OF_PROGRAM = 64, /* the kernel's own limit */
};

static const struct {
    const char *name;
    object_bytes *bytes;
} table[RUNTIME_COUNT] = {
#define WALKER(id, name) [id] = { #name, name##_bpf__elf_bytes },
#include "abi/walkers.def"
#undef WALKER
};

#define for_each_walker(id, runtimes)                          \
    for (enum runtime_id id = 0; (id) < RUNTIME_COUNT; (id)++) \
        if (table[id].bytes && (runtimes)&1U << (id))

static int take_type(struct bpf_program *walker, const struct bpf_program *model)
{
    enum bpf_prog_type type = bpf_program__type(model);
    bpf_program__set_type(walker, type);
    bpf_program__set_expected_attach_type(walker, bpf_program__expected_attach_type(model));
    if (type != BPF_PROG_TYPE_TRACING)
        return 0;
    return bpf_program__set_attach_target(walker, 0,
                                          strchr(bpf_program__section_name(model), '/') + 1);
}

/* `loads` has those of the earlier walkers too, since some walkers have maps in common. */
static int open_walker(const struct programs *programs, const struct walker_caller *caller,
                       struct load *loads, size_t index)
{
    struct bpf_object *object = loads[index].object =
        object_open(loads[index].bytes, caller->types_fd);
    if (!object)
        return -errno;
    int result = take_type(bpf_object__next_program(object, NULL), caller->model)
                     ?: object_share_maps(object, caller->object, SHARE_ALL)
                     ?: programs_share_maps(programs, object);
    for (size_t i = 0; i < index; i++)
        if (loads[i].result == 0)
            result = result ?: object_share_maps(object, loads[i].object, SHARE_COMMON);
    return result ?: object_create_maps(object);
}

/* These two return 0 or a negative errno. */
static int fill_slot(struct walkers *walkers, const struct walker_caller *caller,
                     enum runtime_id id, const struct load *load)
{
    if (load->result < 0) {
        bpf_object__close(load->object);
        return load->result;
    }
    vec_push(&walkers->objects, load->object);
    int fd = bpf_program__fd(bpf_object__next_program(load->object, NULL));
    return bpf_map_update_elem(caller->slots_fd, &(uint32_t){ id }, &fd, BPF_ANY);
}

static int reload_sleepers(struct programs *programs, struct walker_caller *caller)
{
    struct bpf_object *object = object_open(caller->bytes, caller->types_fd);
    if (!object)
        return -errno;
    struct bpf_program *program;
    bpf_object__for_each_program(program, object) {
        const struct bpf_program *first =
            bpf_object__find_program_by_name(caller->object, bpf_program__name(program));
        bpf_program__set_autoload(
            program, bpf_program__autoload(first) &&
                         text_starts_with(bpf_program__section_name(program), SLEEPING_SECTION));
    }
    int result = walkers_prepare_object(&programs->walkers, object)
                     ?: object_share_maps(object, caller->object, SHARE_ALL)
                     ?: bpf_object__load(object)
                     ?: programs_replace_attached(programs, object);
    if (result < 0) {
        bpf_object__close(object);
        return result;
    }
    bpf_object__close(caller->reloaded);
    caller->reloaded = object;
    return 0;
}

static void note_result(struct walkers *walkers, uint32_t runtimes, int result)
{
    for_each_walker(id, runtimes)
        walkers->refusals[id] = walkers->refusals[id] ?: -result;
}

static void fill_slots(struct programs *programs, const struct walker_caller *caller,
                       uint32_t runtimes)
{
    struct load loads[RUNTIME_COUNT];
    size_t count = 0;
    for_each_walker(id, runtimes) {
        loads[count].bytes = table[id].bytes;
        loads[count].result = open_walker(programs, caller, loads, count);
        count++;
    }
    object_load_all(loads, count);
    const struct load *load = loads;
    for_each_walker(id, runtimes)
        note_result(&programs->walkers, 1U << id,
                    fill_slot(&programs->walkers, caller, id, load++));
}

int walkers_prepare_object(const struct walkers *walkers, struct bpf_object *object)
{
    struct bpf_map *map = bpf_object__find_map_by_name(object, LOADED_WALKERS_MAP);
    return map ? bpf_map__set_initial_value(map, &walkers->loaded, sizeof(walkers->loaded)) : 0;
}

static bool uses_map(const struct bpf_program *program, const struct bpf_map *map)
{
    uint32_t ids[MAX_MAPS_OF_PROGRAM] = { 0 };
    struct bpf_map_info wanted = { 0 };
    struct bpf_prog_info info = { .nr_map_ids = ARRAY_LEN(ids), .map_ids = (uintptr_t)ids };
    if (bpf_obj_get_info_by_fd(bpf_map__fd(map), &wanted, &(uint32_t){ sizeof(wanted) }) < 0 ||
        bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &(uint32_t){ sizeof(info) }) < 0)
        return false;
    for (size_t i = 0; i < ARRAY_LEN(ids); i++)
        if (ids[i] == wanted.id)
            return true;
    return false;
}

static const struct bpf_program *first_user(const struct bpf_object *object,
                                            const struct bpf_map *map)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, object)
        if (bpf_program__autoload(program) && uses_map(program, map))
            return program;
    return NULL;
}

static const struct walker_caller *add_caller(struct walkers *walkers, struct walker_caller caller)
{
    caller.types_fd = fcntl(caller.types_fd, F_DUPFD_CLOEXEC, 0);
    vec_push(&walkers->callers, caller);
    return &walkers->callers.items[walkers->callers.len - 1];
}

void walkers_serve_object(struct programs *programs, struct bpf_object *object, object_bytes *bytes,
                          int types_fd)
{
    struct walkers *walkers = &programs->walkers;
    struct walker_caller caller = { object, bytes, types_fd };
    if (bpf_object__find_map_by_name(object, LOADED_WALKERS_MAP))
        add_caller(walkers, caller);
    struct bpf_map *map;
    bpf_object__for_each_map(map, object) {
        caller.model =
            bpf_map__type(map) == BPF_MAP_TYPE_PROG_ARRAY ? first_user(object, map) : NULL;
        caller.slots_fd = bpf_map__fd(map);
        if (caller.model)
            fill_slots(programs, add_caller(walkers, caller), walkers->loaded);
    }
}

void walkers_free(struct walkers *walkers)
{
    vec_for_each(caller, &walkers->callers) {
        bpf_object__close(caller->reloaded);
        scope_close(&caller->types_fd);
    }
    vec_for_each(object, &walkers->objects)
        bpf_object__close(*object);
    vec_free(&walkers->callers);
    vec_free(&walkers->objects);
}

void programs_load_walkers(struct programs *programs, uint32_t runtimes)
{
    struct walkers *walkers = &programs->walkers;
    uint32_t missing = 0;
    for_each_walker(id, runtimes & ~walkers->loaded)
        missing |= 1U << id;
    if (!missing)
        return;
    walkers->loaded |= missing;
    vec_for_each(caller, &walkers->callers) {
        if (caller->model)
            fill_slots(programs, caller, missing);
        else
            note_result(walkers, missing, reload_sleepers(programs, caller));
    }
}

void programs_inform_walker(struct programs *programs, enum runtime_id runtime, const char *map,
                            const void *key, const void *value)
{
    programs_load_walkers(programs, 1U << runtime);
    bpf_map_update_elem(programs_map_fd(programs, map), key, value, BPF_ANY);
    /* Every CPU reads these, so they are written only once. */
    struct control *control = programs->control;
    if (control->active_walkers & 1U << runtime)
        return;
    control->active_walkers |= 1U << runtime;
    programs->walkers.active_since_ns[runtime] = clock_monotonic_ns();
    /* A thread that waits would otherwise keep the stack that it got without the walker. */
    control->stacks_known_since_ns = (uint64_t)programs->walkers.active_since_ns[runtime];
}

int walkers_check(const struct walkers *walkers, uint32_t runtimes, struct error *err)
{
    for_each_walker(id, runtimes) {
        errno = walkers->refusals[id];
        if (!errno)
            continue;
        error_format_errno(err, "the kernel refused the BPF program that reads %s frames",
                           table[id].name);
        return refusal_explain_bpf((struct kernel_version){ 0 }, err);
    }
    return 0;
}
