/* Interns many keys at once, which is faster where the table has outgrown the CPU's caches. */
#pragma once

#include "base/cursor.h"
#include "base/interner.h"

/* The same as interner_add for each key in turn. */
void interner_add_batch(struct interner *interner, const struct cursor *keys, size_t count,
                        uint32_t *ids);
