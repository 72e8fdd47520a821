/* Spells Ruby's frames as the backtraces of 3.4 do. */
#pragma once

#include "runtime/walked_file.h"

void ruby_spell(const struct walked_texts *texts, struct walked_spelling *spelling);
