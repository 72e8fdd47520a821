/* Reads any bytes as a jitdump file that is written in two halves, and names addresses by it. */
#include <sys/mman.h>

#include "runtime/perf_map/jit_lookup.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool read_zeros(void *context, uint64_t addr, void *bytes, size_t size)
{
    memset(bytes, 0, size);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint64_t addrs[] = { 0, 0x1000, 0x1004, 0x2004, UINT64_MAX };
    struct budget budget = budget_of(NS_PER_SECOND);
    struct jit_program *program = jit_program_new(NULL);
    AUTO_CLOSE int fd = memfd_create("dump", 0);
    jit_program_add_dump(program, dup(fd), "jit-1.dump", (struct jitdump_clock){ 0 }, false);
    if (write(fd, data, size / 2) < 0)
        abort();
    jit_program_look(program, &budget);
    if (write(fd, data + size / 2, size - size / 2) < 0)
        abort();

    AUTO(profile_freep) struct profile *profile = profile_new();
    struct jit_request request = { program, .read_memory = size % 2 ? read_zeros : NULL };
    struct jit_lookup *names =
        jit_lookup_new(&request, (struct vaddr_list){ addrs, ARRAY_LEN(addrs) }, &budget);
    for (size_t i = 0; i < ARRAY_LEN(addrs); i++)
        for (int64_t time_ns = 0; time_ns < 400; time_ns += 150)
            jit_lookup_export(names, i,
                              jit_lookup_find(names, i, (struct time_span){ time_ns, time_ns }, 1),
                              true, &budget, profile);
    free(jit_lookup_cause(names, "").detail);
    jit_lookup_free(names);
    jit_program_unref(program);
    return 0;
}
