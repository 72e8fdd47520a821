/* Samples Python's small objects, which never reach malloc. It does nothing in another program. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether the interpreter is freeing its modules, after the program's last line. */
bool python_is_ending(void);
/* True without Python, if that came by dlopen or uses musl, and under another tool's hook. */
bool python_is_out_of_reach(void);

/*
 * For a candidate, whose allocator `caller` has called. Wraps Python's allocators if that is due.
 * Returns a hash of the thread's Python instruction, or 0.
 */
uint64_t python_visit(uintptr_t caller);
