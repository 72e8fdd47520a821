/* Reads text as people save it: UTF-8 or UTF-16, with or without a byte order mark. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"

/* Points `text` at plain UTF-8, which may lie in `decoded`. That starts empty. */
int encoding_to_utf8(struct cursor *text, struct buffer *decoded, struct error *err);
