/* Finds the C functions that Python code calls by name, from the interpreter's method tables. */
#pragma once

#include "binary/binary.h"

struct python_builtins;

struct python_builtins *python_builtins_new(const struct binary *binary);
void python_builtins_free(struct python_builtins *builtins);

/*
 * The name of the function that starts at `vaddr`, such as "sorted". "" if it serves under several
 * names, and NULL if under none.
 */
const char *python_builtins_name(const struct python_builtins *builtins, uint64_t vaddr);
