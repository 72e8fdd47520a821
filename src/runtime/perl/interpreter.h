/* Recognises Perl, and its version, from its ELF file alone. */
#pragma once

#include "runtime/walked_file.h"

extern const struct walked_language perl_language;

bool perl_recognise(struct binary *binary, struct interpreter_file *file);
