/* Compresses and expands gzip in memory. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

bool gzip_is_compressed(const void *bytes, size_t size);
/* Appends one gzip member. Equal input gives equal output. */
void gzip_compress(struct buffer *out, const void *bytes, size_t size);
/*
 * Appends the contents of every member. It gives up past `max_size`, and as soon as more than
 * 64 MiB have come out at over 200 times what went in, which gzip_compress never causes.
 */
int gzip_expand(struct buffer *out, const void *bytes, size_t size, size_t max_size,
                struct error *err);
