/* Finds the symbols of a list of addresses, in any number of symbol tables. */
#pragma once

#include "base/scope.h"
#include "binary/binary.h"
#include "binary/budget.h"
#include "binary/vaddr_list.h"

enum {
    SYMBOL_MAX_NAME_BYTES = 16 << 10,
};

/* Zeroed for none. The name lies in its file, which must still be held, and has no NUL. */
struct symbol {
    const char *name; /* without a version */
    uint32_t name_size;
    uint8_t binding;
    bool is_obsolete; /* a version that new programs cannot link to */
    uint64_t start_vaddr, end_vaddr;
};

struct symbol_search;

/* Keeps its arguments. `code` is the file that the addresses lie in. */
struct symbol_search *symbol_search_new(struct binary *code, struct vaddr_list vaddrs,
                                        struct budget *budget);
void symbol_search_free(struct symbol_search *search);
DEFINE_FREEP(symbol_search)

/* Adds the tables of the code's own file, or of a debug file. */
void symbol_search_add(struct symbol_search *search, const struct binary *file);
/* The most public name of the function that holds an address, by the tables so far; or NULL. */
const struct symbol *symbol_search_result(const struct symbol_search *search, size_t index);

/* `name` is not empty, and lasts for the call. `type` is such as STT_FUNC. */
typedef void symbol_visitor(void *context, const char *name, size_t size, int type);
/* Visits every symbol of the file, also those that it only refers to. */
void symtab_visit_names(const struct binary *file, struct budget *budget, symbol_visitor *visit,
                        void *context);

/* The most public name of the variable that holds an address. */
struct symbol symtab_find_variable(const struct binary *file, uint64_t vaddr,
                                   struct budget *budget);

/* `type` is STT_FUNC or STT_GNU_IFUNC. */
typedef void function_symbol_visitor(void *context, const struct symbol *symbol, int type);
/* Visits the functions that the file defines, and that have a size. */
void symtab_visit_functions(const struct binary *file, struct budget *budget,
                            function_symbol_visitor *visit, void *context);

/* The name of a dynamic symbol, as a relocation gives it. */
struct symbol symtab_dynamic_name(const struct binary *binary, size_t index);
/* The name that programs link a library by, such as "libz.so.1"; or "". */
const char *symtab_soname(const struct binary *binary);
