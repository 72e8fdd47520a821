/* Enforces the limits on what is read. */
#include "formats/reading.h"

#include <strings.h>

#include "base/clock.h"

enum {
    FREE_FRAMES = 1 << 24,
    FRAMES_PER_BYTE = 16,
};

struct reading reading_start(struct profile *profile, size_t input_size, struct error *err)
{
    return (struct reading){ profile, err, FREE_FRAMES + FRAMES_PER_BYTE * input_size };
}

int reading_check_depth(struct reading *reading, size_t depth)
{
    if (depth > READ_MAX_DEPTH)
        return error_set(reading->err, "a stack is deeper than the limit of %s frames; shorten it",
                         units_count(READ_MAX_DEPTH).text);
    return 0;
}

int reading_add_stack(struct reading *reading, const vec_u32 *frames, uint32_t *stack)
{
    if (reading_check_depth(reading, frames->len) < 0)
        return -1;
    if (frames->len > reading->frames_left)
        return error_set(reading->err,
                         "the stacks expand past the limit of %d frames for each byte of input; "
                         "split the profile",
                         FRAMES_PER_BYTE);
    reading->frames_left -= frames->len;
    *stack = profile_add_stack(reading->profile, frames->items, frames->len);
    return 0;
}

int reading_add_sample(struct reading *reading, struct sample sample, const int64_t *values)
{
    profile_add_sample(reading->profile, sample, values);
    if (profile_sample_count(reading->profile) > READ_MAX_SAMPLES)
        return error_set(reading->err,
                         "there are more distinct samples than the limit of %s; split the profile",
                         units_count(READ_MAX_SAMPLES).text);
    return 0;
}

uint32_t reading_head_frame(struct reading *reading, uint32_t id)
{
    struct frame frame = *profile_frame(reading->profile, id);
    if (frame.kind == FRAME_NATIVE)
        frame.flags |= FRAME_HEAD;
    return profile_add_frame(reading->profile, &frame);
}

const char *reading_convert_unit(const char *unit, int64_t *factor)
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
