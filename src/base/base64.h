/* Standard base64, with padding. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

void base64_encode(struct buffer *out, const void *bytes, size_t size);
/* Returns false for text that is not base64, after appending what came before the fault. */
bool base64_decode(struct buffer *out, const char *text);
