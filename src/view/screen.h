/* Draws the model of `hotwalk top` with ncurses, and applies the user's keys to it. */
#pragma once

#include "view/top_model.h"

struct screen_status {
    const char *state; /* such as "paused", or NULL */
    const char *note;  /* shown in place of the keys, or NULL */
    bool since_start;
};

/* What a key asks for that is beyond the model. */
enum screen_request {
    SCREEN_NO_KEY,
    SCREEN_REDRAW,
    SCREEN_QUIT,
    SCREEN_PAUSE,
    SCREEN_SAVE,
    SCREEN_SWITCH_PERIOD,
    SCREEN_CLEAR,
};

struct screen;

/* Takes over the terminal on standard input and output until screen_free. Keeps `model`. */
struct screen *screen_new(struct top_model *model, struct error *err);
void screen_free(struct screen *screen);

void screen_draw(struct screen *screen, const struct screen_status *status);
/* Never waits. */
enum screen_request screen_read_key(struct screen *screen);
/* For SIGWINCH. */
void screen_resize(struct screen *screen);
