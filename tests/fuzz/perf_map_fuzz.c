/* Reads any bytes as a perf map. */
#include <sys/mman.h>

#include "symbols/perf_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint64_t addrs[] = { 0, 1, 0x1000, UINT64_MAX };
    char *names[ARRAY_LEN(addrs)] = { 0 };
    AUTO_CLOSE int fd = memfd_create("map", 0);
    struct budget budget = budget_of(NS_PER_SECOND);
    if (pwrite(fd, data, size, 0) == (ssize_t)size)
        perf_map_read(fd, (struct vaddr_list){ addrs, ARRAY_LEN(addrs) }, &budget, names);
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        free(names[i]);
    return 0;
}
