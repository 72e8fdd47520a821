/* Spells a profile as the endpoint of Nylas's stacksampler does. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "profile/shape.h"

/*
 * Without a metric in `shaping`, it counts CPU samples if there are any such. Time is counted in
 * periods. Stacks that do not fit into `max_bytes` share one line, "[other]", and their samples are
 * added to `folded`.
 */
int nylas_write(const struct profile *profile, const struct shaping *shaping, size_t max_bytes,
                struct buffer *out, uint64_t *folded, struct error *err);
