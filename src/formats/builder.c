/* Enforces the limits on what is read. */
#include "formats/builder.h"

#include <strings.h>

#include "base/clock.h"

enum {
    FREE_FRAMES = 1 << 24,
    FRAMES_PER_BYTE = 16,
};

struct profile_builder builder_start(struct profile *profile, size_t input_size, struct error *err)
{
    return (struct profile_builder){ profile, err, FREE_FRAMES + FRAMES_PER_BYTE * input_size };
}

int builder_check_depth(struct profile_builder *builder, size_t depth)
{
    if (depth > READ_MAX_DEPTH)
        return error_set(builder->err, "a stack is deeper than the limit of %s frames; shorten it",
                         units_count(READ_MAX_DEPTH).text);
    return 0;
}

int builder_add_stack(struct profile_builder *builder, const vec_u32 *frames, uint32_t *stack)
{
    if (builder_check_depth(builder, frames->len) < 0)
        return -1;
    if (frames->len > builder->frames_left)
        return error_set(builder->err,
                         "the stacks expand past the limit of %d frames for each byte of input; "
                         "split the profile",
                         FRAMES_PER_BYTE);
    builder->frames_left -= frames->len;
    *stack = profile_add_stack(builder->profile, frames->items, frames->len);
    return 0;
}

int builder_add_leaf_first_stack(struct profile_builder *builder, vec_u32 *frames, uint32_t *stack)
{
    for (size_t i = 0; i < frames->len / 2; i++) {
        uint32_t inner = frames->items[i];
        frames->items[i] = frames->items[frames->len - 1 - i];
        frames->items[frames->len - 1 - i] = inner;
    }
    return builder_add_stack(builder, frames, stack);
}

int builder_add_sample(struct profile_builder *builder, struct sample sample, const int64_t *values)
{
    profile_add_sample(builder->profile, sample, values);
    if (profile_sample_count(builder->profile) > READ_MAX_SAMPLES)
        return error_set(builder->err,
                         "there are more distinct samples than the limit of %s; split the profile",
                         units_count(READ_MAX_SAMPLES).text);
    return 0;
}

int builder_count_event(struct profile_builder *builder)
{
    if (++builder->event_count > READ_MAX_EVENTS)
        return error_set(builder->err,
                         "there are more spans, markers and levels than the limit of %s; split the "
                         "profile",
                         units_count(READ_MAX_EVENTS).text);
    return 0;
}

uint32_t builder_head_frame(struct profile_builder *builder, uint32_t id)
{
    struct frame frame = *profile_frame(builder->profile, id);
    if (frame.kind == FRAME_NATIVE)
        frame.flags |= FRAME_HEAD;
    return profile_add_frame(builder->profile, &frame);
}

const char *builder_convert_unit(const char *unit, int64_t *factor)
{
    static const struct {
        const char *spellings[3], *unit;
        int64_t factor;
    } units[] = {
        { { "nanoseconds", "nanosecond", "ns" }, "nanoseconds", 1 },
        { { "microseconds", "microsecond", "us" }, "nanoseconds", NS_PER_US },
        { { "milliseconds", "millisecond", "ms" }, "nanoseconds", NS_PER_MS },
        { { "seconds", "second", "s" }, "nanoseconds", NS_PER_SECOND },
        { { "bytes", "byte", "b" }, "bytes", 1 },
        { { "kilobytes", "kilobyte", "kb" }, "bytes", 1 << 10 },
        { { "megabytes", "megabyte", "mb" }, "bytes", 1 << 20 },
        { { "gigabytes", "gigabyte", "gb" }, "bytes", 1 << 30 },
        { { "samples", "none", "" }, "count", 1 },
    };
    for (size_t i = 0; i < ARRAY_LEN(units); i++) {
        for (size_t k = 0; k < ARRAY_LEN(units[i].spellings); k++) {
            if (strcasecmp(unit, units[i].spellings[k]) == 0) {
                *factor = units[i].factor;
                return units[i].unit;
            }
        }
    }
    *factor = 1;
    return unit;
}
