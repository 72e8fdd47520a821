/* Looks up a file's symbols by name, and reads its dynamic section. */
#pragma once

#include "binary/binary.h"

struct binary_symbol {
    uint64_t vaddr, size;
};

/* Among the symbols that the file defines for others. Quick: every mapped file is asked. */
bool binary_find_export(const struct binary *binary, const char *name, struct binary_symbol *found);
/* In the full symbol table, entry by entry. */
bool binary_find_local(const struct binary *binary, const char *name, struct binary_symbol *found);

/* Whether the file takes one of these symbols from another. */
bool binary_imports_any(const struct binary *binary, const char *const *names, size_t count);
/* Whether the name of a library that the file is linked against starts so. */
bool binary_needs_library(const struct binary *binary, const char *prefix);
/* The vaddr of the value of the dynamic entry with that tag, or 0. */
uint64_t binary_dynamic_slot(const struct binary *binary, int64_t tag);

/* Where the dynamic linker leaves the address of its list of libraries, or 0. */
static inline uint64_t binary_debug_slot(const struct binary *binary)
{
    return binary_dynamic_slot(binary, DT_DEBUG);
}
