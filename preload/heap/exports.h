/*
 * Takes wrappers that have nothing to wrap out of this library's symbol table. Otherwise a library
 * that is loaded later with its own C++ runtime or jemalloc would be bound to them, not to those.
 */
#pragma once

void exports_withdraw(const char *name);
/* Makes the table read-only again. */
void exports_seal(void);
