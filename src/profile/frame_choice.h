/* Which kinds of frame to show: the values of --frames. */
#pragma once

#include "base/error.h"
#include "profile/language.h"

enum frame_choice {
    FRAMES_ALL,
    FRAMES_USER,
    FRAMES_NATIVE,  /* all but a runtime's frames, with those that they hide */
    FRAMES_RUNTIME, /* those of every runtime */
    FRAMES_OF_KIND, /* from here on, one for each kind; see frames_of_kind */
};

static inline enum frame_choice frames_of_kind(enum frame_kind kind)
{
    return (enum frame_choice)(FRAMES_OF_KIND + (unsigned)kind);
}

bool frame_choice_keeps(enum frame_choice choice, uint32_t kind);
/* Such as "User", to stand before "frames". */
const char *frame_choice_title(enum frame_choice choice);

int frame_choice_parse(const char *word, enum frame_choice *choice, struct error *err);
/* Appends the words that it takes, as "all, user or native". */
void frame_choice_list(struct buffer *out);
