/* How a runtime names the code in its files, from tables of its own. */
#pragma once

#include "binary/binary.h"

struct code_location {
    const char *function;
    const char *path;          /* "" if unknown */
    uint32_t line, start_line; /* 0 if unknown */
};

struct location_query {
    uint64_t vaddr;
    bool wants_source; /* inlined functions or lines, and not only the function's name */
    struct code_location *locations;
    size_t capacity;
    bool lacks_source; /* an answer: it was wanted, and the tables failed a check */
};

struct symbol_hooks {
    bool (*has_tables)(struct binary *binary);
    /*
     * Writes the innermost inlined function first, and returns how many there are. 0 leaves the
     * address to the symbol tables and DWARF. The strings last as long as the binary.
     */
    size_t (*locate)(struct binary *binary, struct location_query *query);
    /*
     * Asked of every file. The rest of a sentence that starts with the file's name, from malloc, or
     * NULL if nothing is amiss. `lacks_source` says that some query did.
     */
    char *(*notice)(struct binary *binary, bool lacks_source);
    /* Debian's package with that file's symbols, if it is no -dbgsym. From malloc, or NULL. */
    char *(*debian_package)(const char *file_name);
};

struct symbol_runtimes {
    const struct symbol_hooks *const *hooks;
    size_t len;
};
