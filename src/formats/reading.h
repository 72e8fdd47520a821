/* What the readers share: the profile that they fill, and the limits on it. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "profile/measure.h"

enum {
    READ_MAX_BYTES = 1 << 30,
    READ_MAX_DEPTH = 1 << 16,
    READ_MAX_SAMPLES = 1 << 24,
};

struct reading {
    struct profile *profile;
    struct error *err;
    size_t frames_left; /* a few bytes can refer to a deep stack, so the work has a budget */
};

struct reading reading_start(struct profile *profile, size_t input_size, struct error *err);
int reading_check_depth(struct reading *reading, size_t depth);
int reading_add_stack(struct reading *reading, const vec_u32 *frames, uint32_t *stack);
int reading_add_sample(struct reading *reading, struct sample sample, const int64_t *values);
/* The frame for the first place of a stack that may begin with its process. */
uint32_t reading_head_frame(struct reading *reading, uint32_t id);

/* Gives the model's unit for another tool's, and the factor that converts values to it. */
const char *reading_convert_unit(const char *unit, int64_t *factor);

/* Errors give the place within the input, and leave its name to the caller. */
int folded_read(struct reading *reading, const char *text, size_t size);
int pprof_read(struct reading *reading, struct cursor in);
int json_profile_read(struct reading *reading, const char *text, size_t size);

enum pprof_likeness {
    PPROF_UNLIKE,
    PPROF_BEGINS_ALIKE, /* a broken profile, or text that happens to start like one */
    PPROF_WELL_FORMED,
};

enum pprof_likeness pprof_recognise(struct cursor in);
