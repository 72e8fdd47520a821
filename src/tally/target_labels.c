/* Each key has an interner of its own, so that one with many values cannot displace the others. */
#include "tally/target_labels.h"

#include <inttypes.h>
#include <sys/param.h>

#include "abi/labels.h"
#include "base/text.h"
#include "profile/notices.h"
#include "tally/label_value.h"

void target_labels_free(struct target_labels *labels)
{
    vec_for_each(key, &labels->keys)
        interner_free(&key->values);
    vec_free(&labels->keys);
    interner_free(&labels->names);
    buffer_free(&labels->key);
    buffer_free(&labels->value);
    buffer_free(&labels->decoded);
    *labels = (struct target_labels){ 0 };
}

void target_labels_forget_counts(struct target_labels *labels)
{
    vec_for_each(key, &labels->keys)
        key->overflows = 0;
    labels->past_max_keys = labels->past_full_context = 0;
}

static void add_clean_and_cut(struct buffer *out, struct cursor text, size_t max_size)
{
    size_t end = out->len + max_size;
    /* Cleaning shrinks a character to no less than a third. */
    text_add_clean(out, (const char *)text.next, MIN(text.left, 4 * max_size));
    if (out->len <= end)
        return;
    while ((out->items[end] & 0xc0) == 0x80)
        end--;
    out->len = end;
    buffer_add_text(out, "…");
}

void target_labels_spell_key(struct buffer *out, struct cursor key)
{
    size_t start = out->len, prefix_size = strlen(LABEL_PROGRAM_PREFIX);
    add_clean_and_cut(out, key, LABEL_MAX_KEY_SIZE);
    char *name = buffer_text(out) + start;
    /* --where takes the first of these for the end of the key. */
    for (char *equals; (equals = strchr(name, '='));)
        *equals = '_';
    const struct label_key *known = label_key_of(name);
    if ((!known->name || known->is_open) && !text_starts_with(name, "pprof::"))
        return;
    size_t size = out->len - start;
    buffer_add_text(out, LABEL_PROGRAM_PREFIX);
    memmove(out->items + start + prefix_size, out->items + start, size);
    memcpy(out->items + start, LABEL_PROGRAM_PREFIX, prefix_size);
}

/* NULL if there are too many. Those that hotwalk knows always have room. */
static struct target_key *admit_key(struct target_labels *labels, const char *name)
{
    uint32_t id;
    if (interner_find(&labels->names, name, strlen(name), &id))
        return &labels->keys.items[id];
    const char *constant = label_key_of(name)->name;
    if (!constant && labels->keys.len >= TARGET_LABELS_MAX_KEYS)
        return NULL;
    id = interner_add_text(&labels->names, name);
    vec_push(&labels->keys, { constant ?: interner_bytes(&labels->names, id) });
    return &labels->keys.items[id];
}

static const char *admit_value(struct target_labels *labels, struct target_key *key,
                               struct cursor text)
{
    struct buffer *value = &labels->value;
    value->len = 0;
    add_clean_and_cut(value, text, LABEL_MAX_VALUE_SIZE);
    uint32_t id;
    if (interner_find(&key->values, value->items, value->len, &id))
        return interner_bytes(&key->values, id);
    if (interner_count(&key->values) >= TARGET_LABELS_MAX_VALUES ||
        labels->value_bytes + value->len > TARGET_LABELS_MAX_BYTES) {
        key->overflows++;
        return LABEL_VALUE_OVERFLOW;
    }
    labels->value_bytes += value->len;
    return interner_bytes(&key->values, interner_add(&key->values, value->items, value->len));
}

static bool has_room(const struct context *context, const char *key)
{
    size_t spare = label_key_of(key)->name ? 0 : TARGET_LABELS_SPARE;
    return context->label_count + spare < MAX_CONTEXT_LABELS || context_find(context, key);
}

void target_labels_set(struct target_labels *labels, struct context *context, const char *key,
                       struct cursor value)
{
    if (!value.left)
        return;
    struct target_key *admitted = admit_key(labels, key);
    if (!admitted)
        labels->past_max_keys++;
    else if (!has_room(context, admitted->name))
        labels->past_full_context++;
    else
        context_set_text(context, admitted->name, admit_value(labels, admitted, value));
}

void target_labels_set_own(struct target_labels *labels, struct context *context, struct cursor key,
                           struct cursor value)
{
    if (!key.left)
        return;
    labels->key.len = 0;
    target_labels_spell_key(&labels->key, key);
    target_labels_set(labels, context, buffer_text(&labels->key), value);
}

void target_labels_add_part(struct target_labels *labels, struct context *context,
                            struct cursor part)
{
    struct label_part fixed;
    cursor_read(&part, &fixed, offsetof(struct label_part, value));
    if (part.failed || !fixed.key_size || fixed.key_size > sizeof(fixed.key))
        return;
    labels->decoded.len = 0;
    label_value_decode(&labels->decoded, fixed.encoding, part);
    target_labels_set_own(labels, context, cursor_over(fixed.key, fixed.key_size),
                          cursor_over(labels->decoded.items, labels->decoded.len));
}

bool target_labels_have_key(const struct target_labels *labels, const char *key)
{
    uint32_t id;
    return interner_find(&labels->names, key, strlen(key), &id);
}

void target_labels_add_notices(const struct target_labels *labels, struct profile *profile)
{
    vec_for_each(key, &labels->keys) {
        if (!key->overflows)
            continue;
        notices_printf(
            profile,
            "the label '%s' is " LABEL_VALUE_OVERFLOW " on %" PRIu64 " samples, since a profile "
            "keeps %d values of a key and %d MiB of them in all; record for less time",
            key->name, key->overflows, TARGET_LABELS_MAX_VALUES, TARGET_LABELS_MAX_BYTES >> 20);
    }
    if (labels->past_max_keys) {
        notices_printf(profile,
                       "%" PRIu64 " of the programs' labels were left out, since a profile keeps "
                       "%d keys; put what varies into the values",
                       labels->past_max_keys, TARGET_LABELS_MAX_KEYS);
    }
    if (labels->past_full_context) {
        notices_printf(profile,
                       "%" PRIu64 " of the programs' labels were left out, since a sample keeps "
                       "%d, with hotwalk's own; set fewer at once",
                       labels->past_full_context, MAX_CONTEXT_LABELS - TARGET_LABELS_SPARE);
    }
}
