/* Numbers the page's label sets. Each label is written once, since thousands of sets share most. */
#pragma once

#include "base/json.h"
#include "base/map.h"
#include "profile/profile.h"

/* A zeroed one is empty. */
struct page_labels {
    bool compares; /* then the labels that differ between any two recordings are left out */
    struct interner labels; /* as JSON */
    struct interner sets;   /* ids of labels */
    struct map set_of_input;
};

/* `input` tells the profiles of a comparison apart. */
uint32_t page_labels_add(struct page_labels *table, const struct profile *profile, uint32_t input,
                         uint32_t label_set);
void page_labels_add_json(const struct page_labels *table, struct json *json);
void page_labels_free(struct page_labels *table);
