/* Writes {"labels": [[key, value]...], "sets": [[label...]...]}. */
#include "view/page_labels.h"

static uint32_t add_label(struct page_labels *table, const char *key, const char *value)
{
    AUTO(buffer_free) struct buffer text = { 0 };
    struct json json = json_onto(&text);
    json_open_array(&json);
    json_add_text(&json, key);
    json_add_text(&json, value);
    json_close_array(&json);
    return interner_add(&table->labels, text.items, text.len);
}

uint32_t page_labels_add(struct page_labels *table, const struct profile *profile, uint32_t input,
                         uint32_t label_set)
{
    bool is_new;
    struct map_entry *known =
        map_insert(&table->set_of_input, (uint64_t)input << 32 | label_set, &is_new);
    if (!is_new)
        return known->value;
    struct label_set set = profile_label_set(profile, label_set);
    AUTO(vec_release) vec_u32 ids = { 0 };
    for (size_t i = 0; i < set.len; i++) {
        const char *key = profile_string(profile, set.labels[i].key);
        if (!table->compares || !label_key_of(key)->differs_each_time)
            vec_push(&ids, add_label(table, key, profile_string(profile, set.labels[i].value)));
    }
    return known->value = interner_add(&table->sets, ids.items, ids.len * sizeof(*ids.items));
}

void page_labels_add_json(const struct page_labels *table, struct json *json)
{
    json_open_object(json);
    json_open_array(json_key(json, "labels"));
    for (uint32_t id = 0; id < interner_count(&table->labels); id++)
        json_add_encoded(json, interner_bytes(&table->labels, id));
    json_close_array(json);
    json_open_array(json_key(json, "sets"));
    for (uint32_t id = 0; id < interner_count(&table->sets); id++) {
        const uint32_t *labels = interner_bytes(&table->sets, id);
        json_open_array(json);
        for (size_t i = 0; i < interner_size(&table->sets, id) / sizeof(*labels); i++)
            json_add_int(json, labels[i]);
        json_close_array(json);
    }
    json_close_array(json);
    json_close_object(json);
}

void page_labels_free(struct page_labels *table)
{
    interner_free(&table->labels);
    interner_free(&table->sets);
    map_free(&table->set_of_input);
}
