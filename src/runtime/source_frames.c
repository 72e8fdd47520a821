/* Texts are copied, since the code that they come from may be gone by the time of the export. */
#include "runtime/source_frames.h"

void source_frames_free(struct source_frames *frames)
{
    interner_free(&frames->texts);
    interner_free(&frames->keys);
}

uint32_t source_frames_export(const struct source_frames *frames, uint32_t number,
                              enum frame_kind kind, struct profile *profile)
{
    struct source_frame_key key = source_frames_key(frames, number);
    struct frame frame = { .kind = kind, .line = key.line, .start_line = key.start_line };
    frame.function = profile_add_string(profile, interner_bytes(&frames->texts, key.function));
    frame.file = profile_add_string(profile, interner_bytes(&frames->texts, key.file));
    frame.path = profile_add_string(profile, interner_bytes(&frames->texts, key.path));
    return profile_add_frame(profile, &frame);
}
