/* Nothing is removed from the maps, and an update may fail: BPF checks each entry against the
 * process. */
#include "runtime/walked_file.h"

#include "base/alloc.h"
#include "base/scope.h"
#include "runtime/command_files.h"
#include "runtime/file_shape.h"
#include "runtime/runtime.h"
#include "runtime/tested.h"
#include "unwind/arch_functions.h"

static char no_interpreter;

void interpreter_file_free(void *file)
{
    if (file == &no_interpreter)
        return;
    free(((struct interpreter_file *)file)->objection);
    free(file);
}

/*
 * The size of the dynamic symbols' names. It is not relocated, and lies in a page that ld.so has
 * written to, which a forked child therefore has from the start.
 */
static void find_proof(const struct binary *binary, struct walked_interpreter *interpreter)
{
    interpreter->proof_vaddr = binary_dynamic_slot(binary, DT_STRSZ);
    struct cursor in = binary_bytes_at(binary, interpreter->proof_vaddr);
    interpreter->proof = cursor_u64(&in);
}

static void find_constants(const struct binary *binary, struct walked_interpreter *interpreter)
{
    uint64_t vaddr = 0;
    size_t size = binary_section(binary, ".rodata", &vaddr).left;
    if (vaddr > UINT32_MAX || size > UINT32_MAX - vaddr)
        return;
    interpreter->constants_vaddr = (uint32_t)vaddr;
    interpreter->constants_size = (uint32_t)size;
}

static void *recognise(const struct walked_language *language, struct binary *binary)
{
    struct interpreter_file file = { 0 };
    if (binary_header(binary)->e_ident[EI_CLASS] != ELFCLASS64 ||
        !language->recognise(binary, &file))
        return &no_interpreter;
    file.for_bpf.loop_vaddr = file.loops[0].start_vaddr;
    find_constants(binary, &file.for_bpf);
    if (!file.objection && !runtime_is_tested(file.name))
        file.objection = alloc_string(UNTESTED_OBJECTION);
    if (!file.objection)
        find_proof(binary, &file.for_bpf);
    return alloc_copy(&file, sizeof(file));
}

const struct interpreter_file *interpreter_file_of(const struct walked_language *language,
                                                   struct binary *binary)
{
    void *known = binary_attachment(binary, &language->file_key)
                      ?: binary_attach(binary, &language->file_key, recognise(language, binary));
    return known == &no_interpreter ? NULL : known;
}

const struct interpreter_file *readable_file_of(const struct walked_language *language,
                                                struct binary *binary)
{
    const struct interpreter_file *file = binary ? interpreter_file_of(language, binary) : NULL;
    return file && !file->objection ? file : NULL;
}

void function_find_ranges(struct binary *binary, struct binary_symbol function,
                          struct fde_range ranges[2])
{
    ranges[0] = (struct fde_range){ function.vaddr, function.vaddr + function.size };
    arch_find_cold_part(binary, function, &ranges[1]);
}

bool interpreter_file_add_loop(struct interpreter_file *file, struct binary *binary,
                               const char *name)
{
    struct binary_symbol loop;
    if (file->loop_count + 2 > MAX_LOOP_RANGES || !binary_find_export(binary, name, &loop))
        return false;
    function_find_ranges(binary, loop, &file->loops[file->loop_count]);
    file->loop_count += 2;
    return true;
}

static bool is_within(const struct fde_range *ranges, size_t count, uint64_t vaddr)
{
    for (size_t i = 0; i < count; i++)
        if (vaddr >= ranges[i].start_vaddr && vaddr < ranges[i].end_vaddr)
            return true;
    return false;
}

bool interpreter_file_is_loop(const struct interpreter_file *file, uint64_t vaddr)
{
    return is_within(file->loops, file->loop_count, vaddr);
}

bool interpreter_file_is_dispatch(const struct interpreter_file *file, uint64_t vaddr)
{
    return is_within(file->dispatch, ARRAY_LEN(file->dispatch), vaddr);
}

bool export_uses_offset(const struct binary *binary, const char *function, uint64_t base_vaddr,
                        uint64_t offset)
{
    struct binary_symbol symbol;
    AUTO(vec_release) vec_u64 operands = { 0 };
    if (binary_find_export(binary, function, &symbol))
        arch_find_data_references(binary, symbol, &operands);
    /* An address seems one less where a byte to compare with follows it. */
    vec_for_each(operand, &operands)
        if (*operand == offset || (base_vaddr && base_vaddr + offset - *operand <= 1))
            return true;
    return false;
}

static void inform(const struct walked_language *language, struct programs *programs,
                   const char *map, uint64_t key, const void *value)
{
    if (programs)
        programs_inform_walker(programs, language->id, map,
                               &(struct walked_key){ language->id, key }, value);
}

static void add_program(const struct walked_language *language, struct programs *programs,
                        struct binary *binary, bool has_loaded_one)
{
    const struct interpreter_file *file = readable_file_of(language, binary);
    struct walked_file entry = { 0 };
    if (file)
        entry = (struct walked_file){ WALKED_FILE_IS_INTERPRETER, .interpreter = file->for_bpf };
    else if (binary_needs_library(binary, language->library_prefix))
        entry.flags = WALKED_FILE_NEEDS_LIBRARY;
    struct program_shape shape;
    if ((!entry.flags && !has_loaded_one) || !program_shape_of(binary, &shape))
        return;
    entry.code_vaddr = shape.code_vaddr;
    entry.debug_slot_vaddr = shape.debug_slot_vaddr;
    inform(language, programs, "walked_files", shape.key, &entry);
}

/* Returns false for any file but a library with the interpreter. */
static bool add_library(const struct walked_language *language, struct programs *programs,
                        struct binary *binary)
{
    const struct interpreter_file *file = interpreter_file_of(language, binary);
    uint64_t key;
    if (!file || !library_shape_of(binary, &key))
        return false;
    inform(language, programs, "walked_files", key,
           &(struct walked_file){ .interpreter = file->for_bpf });
    return true;
}

void walked_files_note_command(const struct walked_language *language, struct programs *programs,
                               struct binary *binary)
{
    add_program(language, programs, binary, false);
    AUTO(binary_freep)
    struct binary *library = command_files_open_library(binary, language->library_prefix);
    if (library)
        add_library(language, programs, library);
}

void walked_files_note_mapping(const struct walked_language *language, struct programs *programs,
                               const struct process *process, const struct mapping *mapping)
{
    struct binary *binary = mapping->origin->binary;
    const struct interpreter_file *file = interpreter_file_of(language, binary);
    add_program(language, programs, binary, false);
    if (!file)
        return;
    uint64_t bias;
    /* The same program may run again, and load this library before we see that. So tell BPF now. */
    if (add_library(language, programs, binary)) {
        vec_for_each(other, &process->space.file_ranges)
            add_program(language, programs, other->binary, true);
    }
    if (!file->objection && mapping_find_bias(mapping, &bias))
        inform(language, programs, "walked_pids", process->pid,
               &(struct walked_process){ bias, file->for_bpf });
}

void walked_files_add_notices(const struct walked_language *language, const struct tally *tally,
                              struct profile *profile)
{
    map_for_each(held, &tally->origins) {
        const struct origin *origin = held->pointer;
        const struct interpreter_file *file =
            origin->binary ? interpreter_file_of(language, origin->binary) : NULL;
        if (file && file->objection)
            runtime_note_unread(profile, file->name, origin, file->objection);
    }
}
