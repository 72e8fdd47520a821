/* Reads a series' labels, once for each index that has it. */
#include "serve/chart_series.h"

#include "base/alloc.h"
#include "profile/selection.h"

enum {
    MAX_LISTED_KEYS = 64,
    MAX_LISTED_VALUES = 500, /* of one key */
};

void chart_series_free(struct chart_series *series)
{
    vec_free(&series->known);
    interner_free(&series->layers);
    interner_free(&series->keys);
    interner_free(&series->labels);
    vec_free(&series->value_counts);
    interner_free(&series->ignored_keys);
}

/* NULL if the series lacks the key. */
static const char *value_of(struct cursor labels, const char *key)
{
    while (labels.left) {
        bool is_wanted = strcmp(cursor_string(&labels), key) == 0;
        const char *value = cursor_string(&labels);
        if (is_wanted)
            return value;
    }
    return NULL;
}

static bool meets(struct chart_series *series, struct cursor labels, const char *key)
{
    const char *value = value_of(labels, key);
    if (!hour_index_keeps_key(key) || (value && !*value)) {
        interner_add_text(&series->ignored_keys, key);
        return true;
    }
    return value && conditions_want(&series->options->wheres, key, value);
}

static uint16_t layer_of(struct chart_series *series, const char *name)
{
    uint32_t id;
    if (!name || !*name)
        return LAYER_REST;
    if (interner_find(&series->layers, name, strlen(name), &id))
        return (uint16_t)(id + 1);
    return interner_count(&series->layers) + 1 < MAX_LAYERS
               ? (uint16_t)(interner_add_text(&series->layers, name) + 1)
               : LAYER_REST;
}

const char *chart_series_layer_name(const struct chart_series *series, uint32_t layer)
{
    return interner_bytes(&series->layers, layer - 1);
}

static void list_labels(struct chart_series *series, struct cursor labels)
{
    while (labels.left) {
        const char *key = cursor_string(&labels), *value = cursor_string(&labels);
        uint32_t id;
        if (!*value || (!interner_find(&series->keys, key, strlen(key), &id) &&
                        interner_count(&series->keys) == MAX_LISTED_KEYS))
            continue;
        id = interner_add_text(&series->keys, key);
        vec_resize(&series->value_counts, interner_count(&series->keys));
        if (series->value_counts.items[id] == MAX_LISTED_VALUES)
            continue;
        /* The value follows the key and its NUL. */
        uint32_t known = interner_count(&series->labels);
        series->value_counts.items[id] +=
            interner_add(&series->labels, key, strlen(key) + 1 + strlen(value)) == known;
    }
}

struct series_view chart_series_judge(struct chart_series *series, const struct hour_index *index,
                                      uint64_t id)
{
    if (id >= interner_count(&index->texts))
        return (struct series_view){ 0 };
    struct cursor labels = hour_index_text(index, (uint32_t)id);
    list_labels(series, labels);
    struct series_view view = { .is_known = true, .is_chosen = true };
    vec_for_each(condition, &series->options->wheres) {
        AUTO_FREE char *key = condition_key(*condition);
        view.is_chosen &= meets(series, labels, key);
    }
    if (view.is_chosen) {
        view.layer = layer_of(series, value_of(labels, series->options->by));
        const char *state = value_of(labels, LABEL_STATE);
        bool is_at_lock = state && strcmp(state, "sleeping") == 0 && value_of(labels, LABEL_LOCK);
        view.state = layer_of(series, is_at_lock ? "at a lock" : state);
    }
    if (id >= series->known.len)
        vec_resize(&series->known, id + 1);
    return series->known.items[id] = view;
}

void chart_series_add_json(const struct chart_series *series, struct json *json)
{
    json_open_array(json_key(json, "labels"));
    for (uint32_t id = 0; id < interner_count(&series->labels); id++) {
        const char *key = interner_bytes(&series->labels, id);
        json_open_array(json);
        json_add_text(json, key);
        json_add_text(json, key + strlen(key) + 1);
        json_close_array(json);
    }
    json_close_array(json);
    json_open_array(json_key(json, "ignoredKeys"));
    for (uint32_t id = 0; id < interner_count(&series->ignored_keys); id++)
        json_add_text(json, interner_bytes(&series->ignored_keys, id));
    json_close_array(json);
}
