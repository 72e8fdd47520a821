/* Checks a layout against the type objects in an interpreter's file. */
#pragma once

#include "binary/binary.h"
#include "runtime/python/layout.h"

/* Returns the symbol of the first type that contradicts the layout, or NULL. */
const char *python_types_check(const struct binary *binary, const struct python_layout *layout,
                               const struct python_sizes *sizes);
