/* Spells Perl's frames as `caller` does, with files as `require` names them. */
#pragma once

#include "runtime/walked_file.h"

void perl_spell(const struct walked_texts *texts, struct walked_spelling *spelling);
