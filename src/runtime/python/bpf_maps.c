/* Nothing is ever removed, and an update may fail: BPF checks each entry against the process. */
#include "runtime/python/bpf_maps.h"

#include "runtime/python/interpreter.h"

static void add_entry(struct programs *programs, const char *map, const void *key,
                      const void *value)
{
    if (programs)
        programs_inform_walker(programs, RUNTIME_PYTHON, map, key, value);
}

static void add_program(struct programs *programs, struct binary *binary, bool has_loaded_one)
{
    uint64_t key;
    struct python_file file;
    if (interpreter_describe_program(binary, &key, &file) && (file.flags || has_loaded_one))
        add_entry(programs, "python_files", &key, &file);
}

void python_maps_note_command(struct programs *programs, struct binary *binary)
{
    add_program(programs, binary, false);
}

/* Also tells BPF of the program, which may run again and load this library before we see that. */
static void add_library(struct programs *programs, const struct process *process,
                        struct binary *binary)
{
    uint64_t key;
    struct python_file file;
    if (!interpreter_describe_library(binary, &key, &file))
        return;
    add_entry(programs, "python_files", &key, &file);
    vec_for_each(other, &process->space.file_ranges)
        add_program(programs, other->binary, true);
}

void python_maps_note_mapping(struct programs *programs, struct process *process,
                              const struct mapping *mapping)
{
    struct binary *binary = mapping->origin->binary;
    const struct interpreter *interpreter = interpreter_of(binary);
    add_program(programs, binary, false);
    if (!interpreter)
        return;
    add_library(programs, process, binary);

    uint64_t bias;
    if (interpreter->objection || !mapping_find_bias(mapping, &bias))
        return;
    struct python_process entry = { bias, interpreter->for_bpf };
    add_entry(programs, "python_pids", &process->pid, &entry);
}
