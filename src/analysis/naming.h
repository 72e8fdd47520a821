/* Gives the frames of two profiles names that last from one build to the next. */
#pragma once

#include "analysis/ledger.h"

/* Fills in the ledger's `functions`, without costs, and its `function_of_name`. */
void naming_list_functions(struct ledger *ledger, const struct ledger_input inputs[SIDE_COUNT]);

/* Appends the name without what compilers and tools add: ".isra.0", " [clone .cold]", "+0x1c". */
void naming_add_plain(struct buffer *out, const char *name);

/* Reads "[libz.so.1+0x3a10]" and "0x7f3a10". The module is the `module_size` bytes from name + 1.
 */
bool naming_parse_address(const char *name, size_t *module_size, uint64_t *address);
