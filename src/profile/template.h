/* Spells frames by the template of --frame-format. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "profile/profile.h"

int template_check(const char *layout, struct error *err);
/* What is unknown is left empty, and an unknown line is 0. `thread` may be NULL. */
void template_fill(struct buffer *out, const char *layout, const struct profile *profile,
                   const struct frame *frame, const char *thread);
