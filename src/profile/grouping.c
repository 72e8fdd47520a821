/* Collects the keys that occur, and turns implied labels into real ones. */
#include "profile/grouping.h"

#include "base/did_you_mean.h"
#include "base/text.h"
#include "profile/spans.h"

enum {
    MAX_LISTED_KEYS = 30
};

int grouping_check(const vec_text *keys, struct error *err)
{
    if (keys->len > MAX_GROUP_KEYS)
        return error_set(err, "--group-by is given more than %d times; leave some out",
                         MAX_GROUP_KEYS);
    vec_for_each(key, keys) {
        if (strchr(*key, '='))
            return error_set(err,
                             "--group-by: '%.100s' is not a key; give only what is before the "
                             "'=', or choose one value with --where",
                             *key);
        for (const char **earlier = keys->items; earlier < key; earlier++)
            if (strcmp(*earlier, *key) == 0)
                return error_set(err, "--group-by %.100s is given twice; leave one out", *key);
    }
    return 0;
}

static void add_keys(const struct profile *profile, uint32_t labels, struct map *seen_sets,
                     struct interner *keys)
{
    bool is_new;
    map_insert(seen_sets, labels, &is_new);
    struct label_set set = profile_label_set(profile, labels);
    for (size_t i = 0; is_new && i < set.len; i++)
        interner_add_text(keys, profile_string(profile, set.labels[i].key));
}

static void find_keys(const struct profile *profile, struct interner *keys)
{
    AUTO(map_free) struct map seen_sets = { 0 };
    for (uint32_t id = 0; id < profile_sample_count(profile); id++)
        add_keys(profile, profile_sample(profile, id)->labels, &seen_sets, keys);
    vec_for_each(span, &profile->events.spans) {
        add_keys(profile, span->labels, &seen_sets, keys);
        add_keys(profile, span->attributes, &seen_sets, keys);
    }
    vec_for_each(sum, &profile->events.span_sums)
        add_keys(profile, sum->labels, &seen_sets, keys);
    if (profile->runs.len)
        interner_add_text(keys, LABEL_RUN);
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static int refuse_key(const char *key, const struct interner *present, struct error *err)
{
    AUTO(vec_release) vec_text names = { 0 };
    struct did_you_mean spelling = did_you_mean_for(key);
    for (uint32_t id = 0; id < interner_count(present); id++) {
        const char *name = interner_bytes(present, id);
        did_you_mean_consider(&spelling, name);
        if (names.len < MAX_LISTED_KEYS && strcmp(name, LABEL_SHELL) != 0)
            vec_push(&names, name);
    }
    if (!names.len)
        return error_set(err,
                         "--group-by: no sample has the label '%.100s', or any other; leave "
                         "the option out",
                         key);
    vec_sort(&names, compare_texts);
    AUTO(buffer_free) struct buffer list = { 0 };
    text_add_list(&list, &names, "or");
    if (spelling.nearest)
        return error_set(err,
                         "--group-by: no sample has the label '%.100s'; did you mean %.100s? "
                         "Choose %.500s",
                         key, spelling.nearest, buffer_text(&list));
    return error_set(err, "--group-by: no sample has the label '%.100s'; choose %.500s", key,
                     buffer_text(&list));
}

int grouping_check_occurrence(const vec_text *keys, const struct profile *const *profiles,
                              size_t profile_count, struct error *err)
{
    AUTO(interner_free) struct interner present = { 0 };
    bool has_samples = false;
    for (size_t i = 0; keys->len && i < profile_count; i++) {
        find_keys(profiles[i], &present);
        has_samples |= profile_sample_count(profiles[i]) > 0;
    }
    uint32_t id;
    vec_for_each(key, keys)
        if (has_samples && !interner_find(&present, *key, strlen(*key), &id))
            return refuse_key(*key, &present, err);
    return 0;
}

static uint32_t with_label(struct profile *profile, uint32_t id, struct label added)
{
    struct label_set set = profile_label_set(profile, id);
    AUTO(vec_release) VEC(struct label) labels = { 0 };
    vec_append(&labels, set.labels, set.len);
    vec_push(&labels, added);
    return profile_add_label_set(profile, labels.items, labels.len);
}

uint32_t grouping_complete_labels(const vec_text *keys, struct copier *copier,
                                  const struct map *spans, uint64_t span_number, uint32_t copy)
{
    vec_for_each(key, keys) {
        if (profile_label(copier->to, copy, *key))
            continue;
        const struct label *attribute =
            spans_find_attribute(copier->from, spans, span_number, *key);
        if (attribute)
            copy = with_label(copier->to, copy, copier_label(copier, *attribute));
        else if (strcmp(*key, LABEL_RUN) == 0 && copier->from->runs.len)
            copy = profile_add_run_label(copier->to, copy, 1);
    }
    return copy;
}
