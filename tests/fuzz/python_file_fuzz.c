/* The input is an ELF file that may hold an interpreter. */
#include "base/alloc.h"
#include "base/scope.h"
#include "runtime/python/builtins.h"
#include "runtime/python/interpreter.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    AUTO(binary_freep)
    struct binary *binary = binary_open_memory(alloc_copy(data, size), size, "python", &err);
    if (!binary)
        return 0;
    uint64_t key;
    struct python_file file;
    interpreter_describe_program(binary, &key, &file);
    interpreter_describe_library(binary, &key, &file);
    python_builtins_free(python_builtins_new(binary));
    return 0;
}
