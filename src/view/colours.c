/* Adds the looks that are no language's to those of languages.def, and blends their shades. */
#include "view/colours.h"

#include <math.h>
#include <stdio.h>

enum {
    SHADE_COUNT = 7
};

/* Below 1, so that a small change already shows. */
#define CHANGE_EXPONENT 0.6

static const struct language inlined = {
    .name = "inlined",
    .title = "Inlined",
    .level = LEVEL_NATIVE,
    .colours = { .light = { 0xf9dc8a, 0xfbe9ae }, .dark = { 0xdfc273, 0xe6d294 } },
};
static const struct language process = {
    .name = "process",
    .title = "Process",
    .level = LEVEL_NONE,
    .colours = { .light = { 0xcfd4de, 0xd9dde5 }, .dark = { 0x8e97a9, 0x99a2b2 } },
};
static const struct language thread = {
    .name = "thread",
    .title = "Thread",
    .level = LEVEL_NONE,
    .colours = { .light = { 0xdfe3ea, 0xe6e9ef }, .dark = { 0xa7afbe, 0xb0b7c4 } },
};
static const struct language group = {
    .name = "group",
    .title = "Label",
    .level = LEVEL_NONE,
    .colours = { .light = { 0xbfd3e6, 0xcfdeec }, .dark = { 0x8fa9c4, 0x9fb5cc } },
};

/* From the whole of a change to none. */
static const struct colours more = { .light = { 0xf7655a, 0xe6e7eb },
                                     .dark = { 0xf55a4e, 0xa3a8b3 } };
static const struct colours less = { .light = { 0x5c9df5, 0xe6e7eb },
                                     .dark = { 0x4a93f7, 0xa3a8b3 } };

uint32_t look_of_name(const struct name *name)
{
    if (name->role == NAME_GROUP)
        return LOOK_GROUP;
    if (name->role != NAME_FRAME)
        return name->role == NAME_PROCESS ? LOOK_PROCESS : LOOK_THREAD;
    return name->frame->kind < FRAME_KIND_COUNT ? name->frame->kind : LOOK_UNKNOWN;
}

const struct language *look_row(uint32_t look)
{
    switch (look) {
    case LOOK_INLINED:
        return &inlined;
    case LOOK_PROCESS:
        return &process;
    case LOOK_THREAD:
        return &thread;
    case LOOK_GROUP:
        return &group;
    default:
        return language_of(look);
    }
}

bool look_is_in_key(uint32_t look)
{
    return look_row(look)->level != LEVEL_NONE;
}

unsigned look_shade_of(const char *name)
{
    /* Not base/hash.h, whose seed would make the same profile look different each time. */
    uint32_t hash = 0;
    for (; *name; name++)
        hash = hash * 31 + (uint8_t)*name;
    return hash % SHADE_COUNT;
}

static uint32_t blend(uint32_t from_rgb, uint32_t to_rgb, double share)
{
    uint32_t rgb = 0;
    for (unsigned shift = 0; shift < 24; shift += 8) {
        double from = from_rgb >> shift & 0xff, to = to_rgb >> shift & 0xff;
        rgb |= (uint32_t)lround(from + (to - from) * share) << shift;
    }
    return rgb;
}

uint32_t look_colour(uint32_t look, unsigned shade)
{
    const uint32_t *ends = look_row(look)->colours.light;
    return blend(ends[0], ends[1], shade / (SHADE_COUNT - 1.0));
}

uint32_t look_change_colour(double part)
{
    const uint32_t *ends = part > 0 ? more.light : less.light;
    return blend(ends[1], ends[0], pow(fabs(part), CHANGE_EXPONENT));
}

static void add_ends(struct json *json, const uint32_t ends[2])
{
    json_open_array(json);
    for (size_t i = 0; i < 2; i++) {
        char text[16];
        snprintf(text, sizeof(text), "#%06x", ends[i]);
        json_add_text(json, text);
    }
    json_close_array(json);
}

/* Leaves the object open. */
static void open_colours(struct json *json, const char *name, const struct colours *colours)
{
    json_open_object(json);
    json_add_text(json_key(json, "name"), name);
    add_ends(json_key(json, "light"), colours->light);
    add_ends(json_key(json, "dark"), colours->dark);
}

void look_add_json(struct json *json)
{
    json_open_object(json);
    json_open_array(json_key(json, "all"));
    for (uint32_t look = 0; look < LOOK_COUNT; look++) {
        const struct language *row = look_row(look);
        open_colours(json, row->name, &row->colours);
        json_add_text(json_key(json, "title"), row->title);
        json_add_int(json_key(json, "level"), row->level);
        json_add_bool(json_key(json, "inKey"), look_is_in_key(look));
        json_close_object(json);
    }
    json_close_array(json);
    json_add_int(json_key(json, "shadeCount"), SHADE_COUNT);
    json_open_array(json_key(json, "changes"));
    open_colours(json, "more", &more);
    json_close_object(json);
    open_colours(json, "less", &less);
    json_close_object(json);
    json_close_array(json);
    json_add_double(json_key(json, "changeExponent"), CHANGE_EXPONENT);
    json_close_object(json);
}
