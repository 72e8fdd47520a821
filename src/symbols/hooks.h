/* How a runtime names the code in its files, from tables of its own. */
#pragma once

#include "binary/binary.h"
#include "binary/budget.h"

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

/* The texts last for the call. */
struct listed_function {
    const char *name;   /* as in a frame */
    const char *symbol; /* as in the file */
    uint64_t vaddr, size;
    bool is_resolver; /* of an ifunc */
};

typedef void function_visitor(void *context, const struct listed_function *function);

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
    /* For --count: those that its tables know, in a file that has them. */
    void (*list_functions)(struct binary *binary, struct budget *budget, function_visitor *visit,
                           void *context);
    /* Likewise: whether the file runs programs whose calls the runtime counts by itself. */
    bool (*is_interpreter)(struct binary *binary);
    /* Debian's package with that file's symbols, if it is no -dbgsym. From malloc, or NULL. */
    char *(*debian_package)(const char *file_name);
};

struct symbol_runtimes {
    const struct symbol_hooks *const *hooks;
    size_t len;
};
