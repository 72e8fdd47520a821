/* Keeps each fact's values, and the text that lists them, in step. */
#include "profile/facts.h"

enum {
    MAX_LIST_SIZE = 400
};

static const char separator[] = ", ", ellipsis[] = "...";

static struct fact *find(const struct profile *profile, const char *key)
{
    vec_for_each(fact, &profile->facts)
        if (strcmp(profile_string(profile, fact->key), key) == 0)
            return fact;
    return NULL;
}

static struct fact *find_or_add(struct profile *profile, const char *key)
{
    uint32_t id = profile_add_string(profile, key);
    struct fact *known = find(profile, profile_string(profile, id));
    if (known)
        return known;
    vec_push(&profile->facts, { .key = id });
    return &profile->facts.items[profile->facts.len - 1];
}

const struct fact *facts_find(const struct profile *profile, const char *key)
{
    return find(profile, key);
}

const char *profile_fact(const struct profile *profile, const char *key)
{
    const struct fact *fact = find(profile, key);
    return fact ? profile_string(profile, fact->value) : NULL;
}

struct label_key profile_label_traits(const struct profile *profile, const struct label *label)
{
    const char *name = profile_string(profile, label->key);
    const struct label_key *known = label_key_of(name);
    /* Those of --label are facts too. */
    const struct fact *fact = known->is_reserved ? NULL : find(profile, name);
    for (size_t i = 0; fact && i < fact->parts.len; i++)
        if (fact->parts.items[i] == label->value || fact->value == label->value)
            return (struct label_key){ name };
    if (known->name)
        return *known;
    return (struct label_key){ name, .is_open = true, .has_many_values = true,
                               .is_dispensable = true };
}

void profile_set_fact(struct profile *profile, const char *key, const char *value)
{
    struct fact *fact = find_or_add(profile, key);
    fact->value = profile_add_string(profile, value);
    fact->has_more = false;
    fact->parts.len = 0;
    vec_push(&fact->parts, fact->value);
}

static void spell(struct profile *profile, struct fact *fact)
{
    AUTO(buffer_free) struct buffer text = { 0 };
    for (size_t i = 0; i < fact->parts.len; i++)
        buffer_printf(&text, "%s%s", i ? separator : "",
                      profile_string(profile, fact->parts.items[i]));
    if (fact->has_more)
        buffer_printf(&text, "%s%s", separator, ellipsis);
    fact->value = profile_add_string(profile, buffer_text(&text));
}

/* They must follow one another, as a stored value with a comma in it is read as several parts. */
static bool has_parts(const struct fact *fact, const vec_u32 *parts)
{
    size_t size = sizeof(*parts->items);
    for (size_t at = 0; at + parts->len <= fact->parts.len; at++)
        if (!parts->len || memcmp(fact->parts.items + at, parts->items, parts->len * size) == 0)
            return true;
    return false;
}

static void merge(struct profile *sum, const struct profile *more, const struct fact *theirs)
{
    struct fact *ours = find_or_add(sum, profile_string(more, theirs->key));
    if (ours->has_more)
        return;
    AUTO(vec_release) vec_u32 parts = { 0 };
    vec_for_each(part, &theirs->parts)
        vec_push(&parts, profile_add_string(sum, profile_string(more, *part)));
    if (has_parts(ours, &parts) && !theirs->has_more)
        return;
    bool is_full = strlen(profile_string(sum, ours->value)) >= MAX_LIST_SIZE;
    if (!is_full)
        vec_append(&ours->parts, parts.items, parts.len);
    ours->has_more = is_full || theirs->has_more;
    spell(sum, ours);
}

/* The other facts, such as a failed command's status, say nothing about where samples are from. */
static bool tells_origin(const struct profile *profile, const struct fact *fact)
{
    static const char *const keys[] = { "target", "host", "kernel", "event" };
    for (size_t i = 0; i < ARRAY_LEN(keys); i++)
        if (strcmp(profile_string(profile, fact->key), keys[i]) == 0)
            return true;
    /* One from --label is a label of the samples too. */
    for (uint32_t set = 0; set < interner_count(&profile->label_sets); set++)
        if (profile_label(profile, set, profile_string(profile, fact->key)))
            return true;
    return false;
}

static bool lacks_origin(const struct profile *profile, const struct profile *other,
                         const struct fact *others_fact)
{
    return profile_sample_count(profile) &&
           !find(profile, profile_string(other, others_fact->key)) &&
           tells_origin(other, others_fact);
}

static void add_unknown(struct profile *sum, struct fact *fact)
{
    uint32_t id = profile_add_string(sum, "unknown");
    if (has_parts(fact, &(vec_u32){ &id, 1 }))
        return;
    vec_push(&fact->parts, id);
    spell(sum, fact);
}

void facts_merge(struct profile *sum, const struct profile *more)
{
    vec_for_each(fact, &sum->facts)
        if (lacks_origin(more, sum, fact))
            add_unknown(sum, fact);
    vec_for_each(fact, &more->facts) {
        bool is_partial = lacks_origin(sum, more, fact);
        merge(sum, more, fact);
        if (is_partial)
            add_unknown(sum, find(sum, profile_string(more, fact->key)));
    }
}

void facts_add_stored(struct profile *profile, uint32_t key, uint32_t value)
{
    struct fact fact = { key, value };
    const char *text = profile_string(profile, value), *rest = text, *end;
    /* No sum lists more, and a file must not choose how much memory one fact takes. */
    while (fact.parts.len < MAX_LIST_SIZE && (end = strstr(rest, separator))) {
        vec_push(&fact.parts, profile_add_bytes(profile, rest, (size_t)(end - rest)));
        rest = end + strlen(separator);
    }
    fact.has_more = rest != text && strcmp(rest, ellipsis) == 0;
    if (!fact.has_more)
        vec_push(&fact.parts, profile_add_string(profile, rest));
    vec_push(&profile->facts, fact);
}
