/* Says which package has a file's symbols, in the target's own distribution. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "binary/root.h"
#include "symbols/hooks.h"

/* Whether the path lies where distributions put their files. */
bool package_may_hold(const char *path);
/* Appends "install ...". `root` may be NULL. */
void package_add_remedy(struct buffer *out, const struct root *root, const char *path,
                        struct symbol_runtimes runtimes);
