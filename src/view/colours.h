/* The colours of flame graphs. The SVG paints with them, and the page gets them as data. */
#pragma once

#include "base/json.h"
#include "profile/display.h"

/* A look is a kind of frame, or one of these. */
enum {
    LOOK_UNKNOWN = FRAME_KIND_COUNT, /* every kind that a later release stored */
    LOOK_INLINED,
    LOOK_PROCESS,
    LOOK_THREAD,
    LOOK_GROUP,
    LOOK_COUNT,
};

uint32_t look_of_name(const struct name *name);
/* Its name, title, level and colours. */
const struct language *look_row(uint32_t look);
/* Whether the key to the colours explains it. */
bool look_is_in_key(uint32_t look);

/* The shade follows the name, so that a function looks the same wherever it appears. */
unsigned look_shade_of(const char *name);

/* These give the light theme's colour, as 0xRRGGBB. */
uint32_t look_colour(uint32_t look, unsigned shade);
/* For the part of a frame's cost that changed: from -1, all gone, to 1, all new. */
uint32_t look_change_colour(double part);

/* All of it, as the type Scheme of page/data.js. */
void look_add_json(struct json *json);
