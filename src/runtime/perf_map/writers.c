/* Any other writer may hold lines in a buffer, and nothing in its file would show that. */
#include "runtime/perf_map/writers.h"

#include "base/text.h"
#include "base/vec.h"

enum {
    TELLING_BYTES = 64 << 10, /* at the start of a map */
};

static const char *const name_starts[] = {
    "Builtin:", "JS:", "LazyCompile:", /* V8 */
    "py::",                            /* CPython */
    "TRACE_",                          /* LuaJIT */
    "wasm[",                           /* wasmtime */
};

bool writer_flushes_lines(const struct perf_map_line *line)
{
    for (size_t i = 0; line->end_offset <= TELLING_BYTES && i < ARRAY_LEN(name_starts); i++)
        if (text_starts_with(line->name, name_starts[i]))
            return true;
    return false;
}
