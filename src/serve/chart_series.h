/* What a chart makes of each series of an index: whether it is chosen, and where it is stacked. */
#pragma once

#include "serve/chart.h"

enum {
    LAYER_REST, /* has no name: for a series that lacks the key, and for layers past the limit */
    MAX_LAYERS = 512,
};

struct series_view {
    bool is_known, is_chosen;
    uint16_t layer, state; /* both are layers */
};

/* All but the first member start zeroed. */
struct chart_series {
    const struct chart_options *options;
    VEC(struct series_view) known; /* by their ids in the present index; empty it for another */
    struct interner layers;
    struct interner keys, labels; /* all that were met, to choose from */
    vec_u32 value_counts;         /* by key */
    struct interner ignored_keys; /* of conditions that the index could not judge */
};

void chart_series_free(struct chart_series *series);

struct series_view chart_series_judge(struct chart_series *series, const struct hour_index *index,
                                      uint64_t id);

static inline struct series_view chart_series_find(struct chart_series *series,
                                                   const struct hour_index *index, uint64_t id)
{
    return id < series->known.len && series->known.items[id].is_known
               ? series->known.items[id]
               : chart_series_judge(series, index, id);
}

const char *chart_series_layer_name(const struct chart_series *series, uint32_t layer);
/* Adds the labels that were met, and the keys that were ignored, to an open object. */
void chart_series_add_json(const struct chart_series *series, struct json *json);
