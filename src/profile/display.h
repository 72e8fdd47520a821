/*
 * Spells a profile's samples as paths of names, the way that every output shows them: the process,
 * the thread with --by-thread, KEY=VALUE for each --group-by, and the frames from the root on.
 * Frames that are spelled alike share a name, so a name is a function, or with --lines one of its
 * lines.
 */
#pragma once

#include "base/buffer.h"
#include "profile/frame_spelling.h"
#include "profile/measure.h"
#include "profile/shape.h"

enum name_role {
    NAME_FRAME,
    NAME_PROCESS,
    NAME_THREAD,
    NAME_GROUP,
};

struct name {
    const char *text; /* as frame_spell gives it; it can hold a ";" */
    size_t size;
    enum name_role role;
    /* The first frame that is spelled so. All zero for "[unknown]" and the other roles. */
    const struct frame *frame;
};

/* Ids of names. Never empty: a sample with neither process nor frames is "[unknown]". */
struct path {
    const uint32_t *names;
    size_t len;
    size_t head_len; /* how many of them come before the first frame */
    size_t task_len; /* how many of those are the process and the thread */
};

struct display_head {
    uint32_t names[2 + MAX_GROUP_KEYS];
    uint32_t len;
    uint32_t task_len; /* how many of them are the process and the thread */
};

struct display {
    const struct profile *profile;
    const struct shaping *shaping;
    struct measure measure; /* of the profile's default metric */
    VEC(struct name) names; /* complete from the start; not all need occur in a path */
    vec_u32 name_of_frame;
    VEC(struct display_head) head_of_labels;

    struct interner keys;
    uint32_t unknown_name;
    bool has_hidden_frames;
    vec_u32 path;
    vec_u32 path_frames; /* the id + 1, or 0 */
};

/* `profile` comes from profile_shape. It must outlive the display, and so must `shaping`. */
struct display *display_new(const struct profile *profile, const struct shaping *shaping);
void display_free(struct display *display);
DEFINE_FREEP(display)

/* Valid until the next call. */
struct path display_path(struct display *display, uint32_t sample);
/* The frame behind a name of the latest path. All zero for one that stands for no frame. */
const struct frame *display_path_frame(const struct display *display, size_t index);
/* The path as a line of folded text has it, without the count. */
void display_add_folded(const struct display *display, struct buffer *out, struct path path);

static inline const struct name *display_name(const struct display *display, uint32_t id)
{
    return &display->names.items[id];
}

static inline int64_t display_value(const struct display *display, uint32_t sample)
{
    return profile_values(display->profile, sample)[display->measure.metric];
}

/* Where the name points in its source file: its function's start, or its own line. 0 if unknown. */
uint32_t display_line(const struct display *display, const struct name *name);
/* Orders names by their text. */
int display_compare_names(const struct display *display, uint32_t a, uint32_t b);
