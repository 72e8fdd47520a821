/* Spells the symbols that any C function could also have, where their file shows their language. */
#pragma once

#include "base/buffer.h"
#include "base/interner.h"
#include "binary/binary.h"
#include "binary/budget.h"

/* Starts zeroed but for its first two members. */
struct demangle_plain {
    const struct binary *files[3]; /* the code's and those with more of its symbols, or NULL */
    struct budget *budget;

    bool has_read_symbols;
    bool has_gnat, has_gfortran, has_gccgo;
    struct interner ada_units, ocaml_units; /* the first part of each one's name */
};

void demangle_plain_free(struct demangle_plain *languages);

/* As demangle_function, and also for OCaml, Ada, Fortran and gccgo. */
void demangle_plain_add_function(struct demangle_plain *languages, struct buffer *out,
                                 const char *symbol, size_t size);
