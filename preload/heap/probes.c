/* Each probe is one no-op, and a note in the format of SystemTap that says where it is. */
#include "heap/probes.h"

volatile uint16_t probes_semaphore __attribute__((section(".probes")));

/* A tracer compares this section's address with the one in each note, to undo prelinking. */
__asm__(".pushsection .stapsdt.base, \"a\"\n"
        "probes_base: .byte 0\n"
        ".popsection");

#define PROBE(provider, name, semaphore, arguments, ...)                                        \
    __asm__ volatile("1: nop\n"                                                                 \
                     ".pushsection .note.stapsdt, \"\", \"note\"\n"                             \
                     ".balign 4\n"                                                              \
                     ".4byte 8, 3f - 2f, 3\n"                                                   \
                     ".asciz \"stapsdt\"\n"                                                     \
                     "2: .8byte 1b, probes_base, " semaphore "\n"                               \
                     ".asciz \"" provider "\"\n.asciz \"" name "\"\n.asciz \"" arguments "\"\n" \
                     "3: .balign 4\n"                                                           \
                     ".popsection" ::__VA_ARGS__                                                \
                     : "memory")

void probe_alloc(uintptr_t addr, uint64_t size, uint64_t weight)
{
    PROBE("otel_memory", "alloc", "probes_semaphore", "8@%0 8@%1 8@%2", "r"(addr), "r"(size),
          "r"(weight));
}

void probe_free(uintptr_t addr)
{
    PROBE("otel_memory", "free", "0", "8@%0", "r"(addr));
}

void probe_unfollowed(uint64_t size, uint64_t weight)
{
    PROBE("hotwalk_heap", "unfollowed", "0", "8@%0 8@%1", "r"(size), "r"(weight));
}

void probe_teardown(uintptr_t addr)
{
    PROBE("hotwalk_heap", "teardown", "0", "8@%0", "r"(addr));
}

void probe_blind(uint64_t bits)
{
    PROBE("hotwalk_heap", "blind", "0", "8@%0", "r"(bits));
}
