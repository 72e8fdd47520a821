/* Recognises Ruby, and its version, from its ELF file alone. */
#pragma once

#include "runtime/walked_file.h"

extern const struct walked_language ruby_language;

bool ruby_recognise(struct binary *binary, struct interpreter_file *file);
