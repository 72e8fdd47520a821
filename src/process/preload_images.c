/* Has the assembler include the libraries. */
#include "process/preload_images.h"

#include "base/embed.h"

EMBED(heap_library, "build/libhotwalk.so");
extern const char heap_library[], heap_library_end[];
EMBED(calls_library, "build/libhotwalk-calls.so");
extern const char calls_library[], calls_library_end[];

const struct preload_image preload_images[] = {
    { PRELOAD_HEAP, "libhotwalk.so", heap_library, heap_library_end },
    { PRELOAD_CALLS, "libhotwalk-calls.so", calls_library, calls_library_end },
    { 0 },
};
