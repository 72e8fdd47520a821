/* Spells a script's name so that two runs, and two checkouts, agree. */
#pragma once

#include "runtime/v8/isolate.h"

/* A module's URL as a path, and any other name as it is. From malloc. */
char *spelling_path(const char *script_name);
/* Sets `file` once `path` is known. `root` may be NULL. */
void spelling_choose_file(struct script *script, const struct root *root);
