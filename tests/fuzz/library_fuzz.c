/* The input is an ELF file, in which an allocator, thread-local data and locks' names are sought.
 */
#include "base/alloc.h"
#include "base/scope.h"
#include "client/otel_formats.h"
#include "mode/heap_files.h"
#include "runtime/file_shape.h"
#include "symbols/variables.h"
#include "unwind/thread_local.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void name_variables(struct binary *binary)
{
    uint64_t start_vaddr = 0;
    binary_section(binary, ".bss", &start_vaddr);
    AUTO(buffer_free) struct buffer names = { 0 };
    for (uint64_t offset = 0; offset < 256; offset += 40)
        if (variables_cover(binary, start_vaddr + offset))
            variables_add_name(binary, start_vaddr + offset, &(struct debug_places){ 0 }, &names);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    AUTO(binary_freep)
    struct binary *binary = binary_open_memory(alloc_copy(data, size), size, "/fuzz", &err);
    if (!binary)
        return 0;
    AUTO(vec_release) vec_probe_site sites = { 0 };
    if (heap_file_of(binary)->is_allocator)
        heap_file_add_allocator_sites(binary, &sites);
    otel_find_place(binary, &(struct otel_place){ 0 });
    tls_find_place(binary, NULL, &(struct tls_place){ 0 });
    program_shape_of(binary, &(struct program_shape){ 0 });
    name_variables(binary);
    return 0;
}
