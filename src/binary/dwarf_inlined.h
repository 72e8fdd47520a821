/* Lists the functions that DWARF says were inlined somewhere. */
#pragma once

#include "binary/binary.h"
#include "binary/budget.h"

/* `name` is mangled or qualified, and lasts for the call. The same one may come again. */
typedef void inlined_visitor(void *context, const char *name, size_t size);

/* Reads only the file's own .debug_info. */
void dwarf_visit_inlined(const struct binary *file, struct budget *budget, inlined_visitor *visit,
                         void *context);
