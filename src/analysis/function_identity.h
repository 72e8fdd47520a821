/* Gives the frames of two profiles names that last from one build to the next. */
#pragma once

#include "analysis/cost_table.h"

/* Fills in the cost table's `functions`, without costs, and its `function_of_name`. */
void function_identity_assign(struct cost_table *table, const struct cost_input inputs[SIDE_COUNT]);
/* Native code around interpreted code is the interpreter's or a package's, unless rebuilt. */
void function_identity_mark_runtimes(struct cost_table *table);

/* Appends the name without what compilers and tools add: ".isra.0", " [clone .cold]", "+0x1c". */
void function_add_plain_name(struct buffer *out, const char *name);

/* Reads "[libz.so.1+0x3a10]" and "0x7f3a10". The module is the `module_size` bytes from name + 1.
 */
bool function_parse_address(const char *name, size_t *module_size, uint64_t *address);
