/* Words what hotwalk does not know of a Go program's private layouts. */
#pragma once

#include "binary/binary.h"

/*
 * The rest of a sentence that starts with the file's name, or NULL if all is known. The caller
 * frees it. `has_bad_inlines` is for a tree of inlined calls that failed its check.
 */
char *go_notice(struct binary *binary, bool has_bad_inlines);
