/* What the fuzzers of ELF files do with one: name addresses all over its code. */
#pragma once

#include "base/alloc.h"
#include "runtime/runtimes.h"
#include "symbols/native.h"

static inline void name_addresses(const uint8_t *file, size_t size,
                                  const struct debug_places *places)
{
    struct error err;
    AUTO(binary_freep)
    struct binary *binary = binary_open_memory(alloc_copy(file, size), size, "/fuzz", &err);
    if (!binary)
        return;
    uint64_t vaddrs[256];
    struct native_answer answers[ARRAY_LEN(vaddrs)];
    uint64_t first = (binary_header(binary)->e_entry & 0xfffffff000) | 0x1000;
    for (size_t i = 0; i < ARRAY_LEN(vaddrs); i++)
        vaddrs[i] = first + 7 * i;

    struct budget budget = budget_of(NS_PER_SECOND / 2);
    struct native_request request = {
        .binary = binary,
        .vaddrs = { vaddrs, ARRAY_LEN(vaddrs) },
        .inlines = true,
        .lines = true,
        .places = places,
        .budget = &budget,
        .runtimes = runtimes_for_symbolizer(),
    };
    AUTO(name_table_free) struct name_table table = { 0 };
    struct missing_cause cause;
    native_name(&request, &table, answers, &cause);
    free(cause.detail);
}
