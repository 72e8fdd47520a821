/* The set of labels that a sample gets, while it is put together. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    MAX_CONTEXT_LABELS = 32, /* further ones are left out */
};

/* Keys and texts are compared by address, so each is a constant or comes from tally_add_text. */
struct context_label {
    const char *key;
    const char *text; /* NULL if the value is the number */
    uint64_t number;
};

struct context {
    size_t label_count;
    uint64_t thread; /* tells a thread from every other, also from a later owner of its TID */
    struct context_label labels[MAX_CONTEXT_LABELS];
};

/* NULL if the context lacks the key. */
const struct context_label *context_find(const struct context *context, const char *key);
/* These replace an earlier value of the key. */
void context_set_text(struct context *context, const char *key, const char *text);
void context_set_number(struct context *context, const char *key, uint64_t number);
