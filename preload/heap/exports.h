/*
 * Takes wrappers that have nothing to wrap out of this library's symbol table. Otherwise a library
 * that is loaded later with its own C++ runtime or jemalloc would be bound to them, not to those.
 */
#pragma once

#include <stdbool.h>

void exports_withdraw(const char *name);
/* Makes the table read-only again. */
void exports_seal(void);

/* Whether calls of the name go to a function in the program or in an earlier library, not to us. */
bool exports_is_overridden(const char *name);
