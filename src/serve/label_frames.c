/* Copies each sample under the frames of its labels. */
#include "serve/label_frames.h"

#include "base/alloc.h"
#include "profile/copier.h"

struct profile *label_frames_add(const struct profile *profile, const vec_text *keys)
{
    AUTO(copier_free) struct copier copier = copier_start(profile);
    struct profile *copy = copier.to;
    AUTO(vec_release) vec_u32 frames = { 0 };
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        frames.len = 0;
        vec_for_each(key, keys) {
            const char *value = profile_label(profile, profile_sample(profile, id)->labels, *key);
            if (!value)
                continue;
            AUTO_FREE char *name = alloc_printf("%s=%s", *key, value);
            struct frame frame = { .function = profile_add_string(copy, name) };
            vec_push(&frames, profile_add_frame(copy, &frame));
        }
        struct sample sample = copier_sample(&copier, id);
        struct stack stack = profile_stack(copy, sample.stack);
        vec_append(&frames, stack.frames, stack.len);
        sample.stack = profile_add_stack(copy, frames.items, frames.len);
        profile_add_sample(copy, sample, profile_values(profile, id));
    }
    return copy;
}
