/* The input is an ELF file that may hold V8, PHP, Perl or Ruby, or start other programs. */
#include "base/alloc.h"
#include "base/scope.h"
#include "runtime/launchers.h"
#include "runtime/perl/interpreter.h"
#include "runtime/php/interpreter.h"
#include "runtime/ruby/interpreter.h"
#include "runtime/v8/engine.h"
#include "runtime/walked_frames.h"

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
    walked_files_note_command(&ruby_language, NULL, binary);
    ruby_language.calls_method(binary, binary_header(binary)->e_entry + data[size - 1]);
    struct walked_frames frames = { &ruby_language };
    walked_frames_add_constant(&frames, binary, WALKED_KEY_IN_FILE | data[size - 1] << 8);
    walked_frames_free(&frames);
    engine_of(binary);
    return 0;
}
