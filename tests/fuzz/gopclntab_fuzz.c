/* Reads the input as a Go program, and asks its tables about addresses all over it. */
#include "base/alloc.h"
#include "base/vec.h"
#include "runtime/go/gopclntab.h"
#include "runtime/go/labels.h"
#include "runtime/go/machine_code.h"
#include "runtime/go/version.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    struct binary *binary = binary_open_memory(alloc_copy(data, size), size, "input", &err);
    const struct gopclntab *table = binary ? gopclntab_of(binary) : NULL;
    for (size_t offset = 0; table && offset < size; offset += size / 256 + 1) {
        uint64_t vaddr;
        struct go_function function;
        struct code_location locations[4];
        int32_t frame_size;
        if (!binary_vaddr_of_offset(binary, offset, &vaddr) ||
            !gopclntab_find(table, vaddr, &function))
            continue;
        gopclntab_frame_size(table, &function, vaddr, &frame_size);
        size_t count = gopclntab_locate(table, &function, vaddr, locations, ARRAY_LEN(locations));
        if (count > ARRAY_LEN(locations) ||
            (count && strcmp(locations[count - 1].function, function.name) != 0))
            abort();
    }
    if (binary) {
        go_release(binary);
        go_threads_are_readable(binary);
        go_labels_note_command(&(struct runtime_host){ 0 }, binary);
    }
    binary_free(binary);
    return 0;
}
