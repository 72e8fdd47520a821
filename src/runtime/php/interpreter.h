/* Recognises PHP, and its version, from its ELF file alone. */
#pragma once

#include "runtime/walked_file.h"

extern const struct walked_language php_language;

bool php_recognise(struct binary *binary, struct interpreter_file *file);
