/* The input is the value of --from, --where, --group-by or --frame-format. */
#include "base/buffer.h"
#include "profile/shape.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(buffer_free) struct buffer input = { 0 };
    buffer_add(&input, data, size);
    const char *text = buffer_text(&input);

    AUTO(profile_freep) struct profile *profile = profile_new();
    profile_add_metric(profile, "wall", "nanoseconds");
    profile->has_timeline = true;
    profile->start_unix_ns = INT64_C(1700000000000000000);
    struct frame frame = { .file = profile_add_string(profile, text), .kind = FRAME_PYTHON };
    uint32_t id = profile_add_frame(profile, &frame);
    profile_add_sample(profile, (struct sample){ profile_add_stack(profile, &id, 1) },
                       (int64_t[]){ 1000 });

    const struct shaping shapings[] = { { .from = text },
                                        { .wheres = { &text, 1 } },
                                        { .groups = { &text, 1 } },
                                        { .frame_format = text } };
    for (size_t i = 0; i < ARRAY_LEN(shapings); i++) {
        struct error err;
        profile_free(profile_shape(profile, &shapings[i], &err));
    }
    return 0;
}
