/* Numbers an interpreter's frames before there is a profile, so that equal ones share a site. */
#pragma once

#include "base/interner.h"
#include "profile/profile.h"

/* Its texts are ids in `texts`. */
struct source_frame_key {
    uint32_t function, file, path, start_line, line;
};

/* A zeroed one is empty. */
struct source_frames {
    struct interner texts, keys;
};

/* Leaves it empty and usable. */
void source_frames_free(struct source_frames *frames);

static inline uint32_t source_frames_number(struct source_frames *frames,
                                            struct source_frame_key key)
{
    return interner_add(&frames->keys, &key, sizeof(key));
}

static inline struct source_frame_key source_frames_key(const struct source_frames *frames,
                                                        uint32_t number)
{
    return *(const struct source_frame_key *)interner_bytes(&frames->keys, number);
}

/* Returns the id in `profile` of the frame with that number. */
uint32_t source_frames_export(const struct source_frames *frames, uint32_t number,
                              enum frame_kind kind, struct profile *profile);
