/* Names addresses all over an ELF file: its headers, symbols, stubs, DWARF and MiniDebugInfo. */
#include "base/alloc.h"
#include "symbols/native.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    AUTO(binary_freep)
    struct binary *binary = binary_open_memory(alloc_copy(data, size), size, "/fuzz", &err);
    if (!binary)
        return 0;
    uint64_t vaddrs[256];
    uint32_t chains[ARRAY_LEN(vaddrs)];
    uint64_t first = (binary_header(binary)->e_entry & 0xfffffff000) | 0x1000;
    for (size_t i = 0; i < ARRAY_LEN(vaddrs); i++)
        vaddrs[i] = first + 7 * i;

    struct budget budget = budget_of(NS_PER_SECOND / 2);
    struct native_request request = {
        .binary = binary,
        .vaddrs = { vaddrs, ARRAY_LEN(vaddrs) },
        .inlines = true,
        .lines = true,
        .places = &(struct debug_places){ 0 },
        .budget = &budget,
    };
    AUTO(name_table_free) struct name_table table = { 0 };
    struct gap_cause cause;
    native_name(&request, &table, chains, &cause);
    free(cause.detail);
    return 0;
}
