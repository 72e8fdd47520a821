/* Has the assembler include the libraries. */
#include "process/preload_images.h"

#include "base/embed.h"

#ifndef BUILD_FOLDER
#define BUILD_FOLDER "build"
#endif

EMBED(heap_library, BUILD_FOLDER "/libhotwalk.so");
extern const char heap_library[], heap_library_end[];
EMBED(calls_library, BUILD_FOLDER "/libhotwalk-calls.so");
extern const char calls_library[], calls_library_end[];

const struct preload_image preload_images[] = {
    { PRELOAD_HEAP, "libhotwalk.so", heap_library, heap_library_end },
    { PRELOAD_CALLS, "libhotwalk-calls.so", calls_library, calls_library_end },
    { 0 },
};
