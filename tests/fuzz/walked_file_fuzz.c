/* The input is an ELF file that may hold PHP or Perl, or start other programs. */
#include "base/alloc.h"
#include "base/scope.h"
#include "runtime/launchers.h"
#include "runtime/perl/interpreter.h"
#include "runtime/php/interpreter.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    AUTO(binary_freep)
    struct binary *binary = binary_open_memory(alloc_copy(data, size), size, "program", &err);
    if (!binary)
        return 0;
    is_launcher(binary);
    walked_files_note_command(&php_language, NULL, binary);
    walked_files_note_command(&perl_language, NULL, binary);
    return 0;
}
