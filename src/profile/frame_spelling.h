/* Turns a frame into the text that outputs show, and such text back into a frame. */
#pragma once

#include "profile/profile.h"

void frame_spell(struct buffer *out, const struct profile *profile, const struct frame *frame,
                 bool with_line);
/* The reverse: a frame that is spelled exactly so, with the kind and the file that this tells. */
struct frame frame_from_spelling(struct profile *profile, const char *text, size_t size);
