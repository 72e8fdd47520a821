/* Admits labels whose text a target controls: cleans them, cuts them, and bounds their number. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/interner.h"
#include "profile/profile.h"
#include "tally/context.h"

enum {
    TARGET_LABELS_MAX_KEYS = 64,
    TARGET_LABELS_MAX_VALUES = 100000, /* of one key */
    TARGET_LABELS_MAX_BYTES = 32 << 20,
    MAX_CONTEXT_VARIABLES = 16, /* of --context-var */
    /* A context keeps this much room for the labels that hotwalk sets afterwards. */
    TARGET_LABELS_SPARE = 8,
};

#define LABEL_VALUE_OVERFLOW "[too many values]"
/* Goes before a program's key that is one of hotwalk's. */
#define LABEL_PROGRAM_PREFIX "program."

/* A zeroed one is empty. The texts that it gives to contexts last until it is freed. */
struct target_labels {
    struct interner names; /* of the keys */
    VEC(struct target_key {
        const char *name;
        struct interner values;
        uint64_t overflows;
    }) keys;
    size_t value_bytes;
    uint64_t past_max_keys, past_full_context;
    struct buffer key, value, decoded;
};

/* Leaves it empty and usable. */
void target_labels_free(struct target_labels *labels);
void target_labels_forget_counts(struct target_labels *labels);

/* Sets one of hotwalk's own keys to a target's text. An empty value sets nothing. */
void target_labels_set(struct target_labels *labels, struct context *context, const char *key,
                       struct cursor value);
/* The same for a key that the program chose. */
void target_labels_set_own(struct target_labels *labels, struct context *context, struct cursor key,
                           struct cursor value);
/* The same for a struct label_part, with its header. */
void target_labels_add_part(struct target_labels *labels, struct context *context,
                            struct cursor part);

/* Appends the key under which a program's label is stored. */
void target_labels_spell_key(struct buffer *out, struct cursor key);
/* Whether a context has been given that key, as it is stored. */
bool target_labels_have_key(const struct target_labels *labels, const char *key);
/* Says which limits were passed, and how often. */
void target_labels_add_notices(const struct target_labels *labels, struct profile *profile);
