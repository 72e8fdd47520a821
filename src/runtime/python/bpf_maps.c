/* Nothing is ever removed, and an update may fail: BPF checks each entry against the process. */
#include "runtime/python/bpf_maps.h"

#include <bpf/bpf.h>

#include "base/scope.h"
#include "runtime/python/interpreter.h"

static void add_entry(const struct python_maps *maps, int fd, const void *key, const void *value)
{
    bpf_map_update_elem(fd, key, value, BPF_ANY);
    /* Every CPU reads it, so it is written only once. */
    if (!maps->control->has_python)
        maps->control->has_python = true;
}

static void add_program(const struct python_maps *maps, struct binary *binary, bool has_loaded_one)
{
    uint64_t key;
    struct python_file file;
    if (interpreter_describe_program(binary, &key, &file) && (file.flags || has_loaded_one))
        add_entry(maps, maps->files_fd, &key, &file);
}

void python_maps_inspect(const struct python_maps *maps, const char *path)
{
    struct root *root = root_of_self();
    AUTO_FREE char *real_path = path ? realpath(path, NULL) : NULL;
    AUTO_CLOSE int fd = root && real_path ? root_open(root, real_path) : -1;
    root_unref(root);
    if (fd < 0)
        return;
    struct error err;
    AUTO(binary_freep) struct binary *binary = binary_open(fd, real_path, NULL, &err);
    if (binary)
        add_program(maps, binary, false);
}

/* The program that has loaded it is likely to do so again, in a process that we see too late. */
static void add_library(const struct python_maps *maps, const struct process *process,
                        struct binary *binary)
{
    uint64_t key;
    struct python_file file;
    if (!interpreter_describe_library(binary, &key, &file))
        return;
    add_entry(maps, maps->files_fd, &key, &file);
    vec_for_each(other, &process->space.file_ranges)
        add_program(maps, other->binary, true);
}

void python_maps_note_mapping(void *context, struct process *process, const struct mapping *mapping)
{
    const struct python_maps *maps = context;
    struct binary *binary = mapping->origin->binary;
    const struct interpreter *interpreter = interpreter_of(binary);
    add_program(maps, binary, false);
    if (!interpreter)
        return;
    add_library(maps, process, binary);

    uint64_t vaddr;
    if (interpreter->objection || !binary_vaddr_of_offset(binary, mapping->file_offset, &vaddr))
        return;
    struct python_process entry = { mapping->start_addr - vaddr, interpreter->for_bpf };
    add_entry(maps, maps->pids_fd, &process->pid, &entry);
}
