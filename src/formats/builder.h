/* What the readers share: the profile that they fill, and the limits on it. */
#pragma once

#include "base/error.h"
#include "profile/measure.h"

enum {
    READ_MAX_BYTES = 1 << 30,
    READ_MAX_DEPTH = 1 << 16,
    READ_MAX_SAMPLES = 1 << 24,
    READ_MAX_EVENTS = 1 << 22,
};

struct profile_builder {
    struct profile *profile;
    struct error *err;
    size_t frames_left; /* a few bytes can refer to a deep stack, so the work has a budget */
    size_t event_count;
};

struct profile_builder builder_start(struct profile *profile, size_t input_size, struct error *err);
int builder_check_depth(struct profile_builder *builder, size_t depth);
int builder_add_stack(struct profile_builder *builder, const vec_u32 *frames, uint32_t *stack);
/* The same for frames that come leaf first. It turns them round in place. */
int builder_add_leaf_first_stack(struct profile_builder *builder, vec_u32 *frames, uint32_t *stack);
int builder_add_sample(struct profile_builder *builder, struct sample sample,
                       const int64_t *values);
/* To be called for each span, marker or level, and for each of their label sets. */
int builder_count_event(struct profile_builder *builder);
/* The frame for the first place of a stack that may begin with its process. */
uint32_t builder_head_frame(struct profile_builder *builder, uint32_t id);

/* Gives the model's unit for another tool's, and the factor that converts values to it. */
const char *builder_convert_unit(const char *unit, int64_t *factor);
