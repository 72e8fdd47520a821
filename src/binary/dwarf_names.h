/* Finds the name of a function in DWARF. */
#pragma once

#include "base/buffer.h"
#include "binary/dwarf_unit.h"

/*
 * Appends the function's mangled name, or else its name within its namespaces and classes, or
 * nothing. `is_cxx` is for the unit with the code, since the units that dwz shares have no
 * language. Returns the line where the function starts, or 0.
 */
uint32_t dwarf_add_function_name(struct dwarf_ref function, bool is_cxx, struct buffer *out);

bool dwarf_unit_is_cxx(const struct dwarf_unit *unit);
