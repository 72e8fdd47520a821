/* Spells methods so that they have the same names in every run. Classes come as "shop/Cart". */
#pragma once

#include "base/buffer.h"

void java_spell_function(struct buffer *out, const char *class_name, const char *method_name);
/* The source file within its package's folder. */
void java_spell_path(struct buffer *out, const char *class_name, const char *file);
