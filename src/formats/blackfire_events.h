/* Spells spans and markers as Blackfire's own probe does. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

void blackfire_add_spans(const struct profile *profile, struct buffer *out);
/* The call that stands for the marker in a timeline, up to its costs. */
void blackfire_add_marker_edge(const struct profile *profile, const struct marker *marker,
                               struct buffer *out);
