/* Carries entries from one profile into another, each only once. */
#pragma once

#include "profile/profile.h"

/* Set `from` and `to`, and leave the rest zeroed. Ids go in as `from`'s and come out as `to`'s. */
struct copier {
    const struct profile *from;
    struct profile *to;
    vec_u32 strings, frames, stacks, label_sets; /* the new id + 1, or 0 */
    vec_u32 scratch;
};

/* Into a new profile with the same description and metrics. The caller owns `to`. */
struct copier copier_start(const struct profile *from);
void copier_free(struct copier *copier);

uint32_t copier_string(struct copier *copier, uint32_t id);
/* The frame with the ids of `to`, not yet added to it. */
struct frame copier_translate_frame(struct copier *copier, uint32_t id);
uint32_t copier_frame(struct copier *copier, uint32_t id);
uint32_t copier_stack(struct copier *copier, uint32_t id);
struct label copier_label(struct copier *copier, struct label label);
uint32_t copier_label_set(struct copier *copier, uint32_t id);
struct sample copier_sample(struct copier *copier, uint32_t id);

/* Everything but metrics, samples and events, into a profile that has none of it yet. */
void copier_description(struct copier *copier);
void copier_metric(struct copier *copier, struct metric metric);
void copier_metrics(struct copier *copier);

/* The place for an id in a table that grows as it is used. */
static inline uint32_t *copier_slot(vec_u32 *table, uint32_t id)
{
    if (id >= table->len)
        vec_resize(table, (size_t)id + 1);
    return &table->items[id];
}
