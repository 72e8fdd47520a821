/* Turns a symbol into the name that its programmer knows. */
#pragma once

#include "base/buffer.h"
#include "binary/budget.h"

enum {
    DEMANGLE_MAX_NAME_BYTES = 4096, /* a longer name is cut there, and ends in "..." */
};

/*
 * Appends the name of the function that a symbol stands for: without parameters, ABI tags, a Rust
 * hash, or the suffix of a part or clone such as ".cold". A symbol that cannot be demangled, or not
 * within the budget, stays as it is.
 */
void demangle_function(struct buffer *out, const char *symbol, size_t size, struct budget *budget);

/* For the schemes that need no other evidence: those of C++, Rust and D. */
bool demangle_is_mangled(const char *symbol);
/* Where a suffix such as ".cold" begins, or else the symbol's end. */
char *demangle_clone_suffix(char *symbol);
/* Whether it names code that was split off a function, so that reaching it is no new call. */
bool demangle_is_part(const char *symbol, size_t size);
