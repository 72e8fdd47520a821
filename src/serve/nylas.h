/* Spells a profile as the endpoint of Nylas's stacksampler does. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "profile/profile.h"

/* Stacks that do not fit into `max_bytes` share one line, "[other]", and are added to `folded`. */
int nylas_write(const struct profile *profile, const vec_text *groups, size_t max_bytes,
                struct buffer *out, uint64_t *folded, struct error *err);
