/* Tests label sets against conditions, and clips samples to a stretch of time. */
#include "profile/selection.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/did_you_mean.h"
#include "base/number.h"
#include "profile/coverage.h"
#include "profile/facts.h"
#include "profile/grouping.h"
#include "profile/measure.h"
#include "profile/moment.h"
#include "profile/spans.h"

char *condition_key(const char *condition)
{
    return alloc_printf("%.*s", (int)strcspn(condition, "="), condition);
}

bool conditions_want(const vec_text *conditions, const char *key, const char *value)
{
    size_t length = strlen(key);
    vec_for_each(condition, conditions)
        if (strncmp(*condition, key, length) == 0 && (*condition)[length] == '=' &&
            strcmp(*condition + length + 1, value) == 0)
            return true;
    return false;
}

/* A sum is wanted if all its parts are. */
static bool is_fact_wanted(const vec_text *conditions, const struct profile *profile,
                           const struct fact *fact)
{
    const char *key = profile_string(profile, fact->key);
    if (conditions_want(conditions, key, profile_string(profile, fact->value)))
        return true;
    vec_for_each(part, &fact->parts)
        if (!conditions_want(conditions, key, profile_string(profile, *part)))
            return false;
    return !fact->has_more;
}

static bool has_label(const struct profile *profile, const char *key, struct did_you_mean *spelling)
{
    for (uint32_t id = 0; id < interner_count(&profile->label_sets); id++) {
        struct label_set set = profile_label_set(profile, id);
        for (size_t i = 0; i < set.len; i++) {
            if (strcmp(profile_string(profile, set.labels[i].key), key) == 0)
                return true;
            if (spelling)
                did_you_mean_consider(spelling, profile_string(profile, set.labels[i].key));
        }
    }
    return false;
}

bool selection_admits_facts(const struct profile *profile, const struct shaping *shaping)
{
    vec_for_each(condition, &shaping->wheres) {
        AUTO_FREE char *key = condition_key(*condition);
        const struct fact *fact = facts_find(profile, key);
        if (fact && !is_fact_wanted(&shaping->wheres, profile, fact) &&
            !has_label(profile, key, NULL))
            return false;
    }
    return true;
}

bool selection_lacks_fact_of(const struct profile *profile, const struct profile *other,
                             const struct shaping *shaping)
{
    vec_for_each(condition, &shaping->wheres) {
        AUTO_FREE char *key = condition_key(*condition);
        if (facts_find(other, key) && !facts_find(profile, key) && !has_label(profile, key, NULL))
            return true;
    }
    return false;
}

/* A label that recordings set may be absent from one of them; any other is a mistake. */
static int check_key(const struct profile *profile, const char *key, struct error *err)
{
    struct did_you_mean spelling = did_you_mean_for(key);
    if (profile_fact(profile, key) || has_label(profile, key, &spelling))
        return 0;
    bool is_recording = sample_counts_taken(&profile->counts) || !profile_sample_count(profile);
    if (is_recording && label_key_of(key)->is_recorded)
        return 0;
    for (const struct label_key *known = label_keys; is_recording && known->name; known++)
        if (known->is_recorded)
            did_you_mean_consider(&spelling, known->name);
    if (spelling.nearest)
        return error_set(err, "--where: no sample has the label '%s'; did you mean %s?", key,
                         spelling.nearest);
    return error_set(err, "--where: no sample has the label '%s'; --filter selects by name", key);
}

static bool has_wanted_label(const struct profile *profile, struct label_set set,
                             const vec_text *conditions, const char *key)
{
    for (size_t i = 0; i < set.len; i++)
        if (strcmp(profile_string(profile, set.labels[i].key), key) == 0 &&
            conditions_want(conditions, key, profile_string(profile, set.labels[i].value)))
            return true;
    return false;
}

static bool is_in_wanted_span(const struct selection *selection, uint64_t number)
{
    for (int depth = 0; number && depth < MAX_SPAN_DEPTH; depth++) {
        if (map_find(&selection->wanted_spans, number))
            return true;
        const struct span *span = map_pointer(&selection->spans, number);
        number = span ? span->parent : 0;
    }
    return false;
}

enum answer selection_judge(const struct selection *selection, const struct condition *condition,
                            uint32_t labels, uint64_t span_number)
{
    const struct profile *profile = selection->profile;
    const vec_text *wheres = &selection->shaping->wheres;
    const char *key = condition->key;
    const struct label *attribute;
    bool is_met;
    if (span_number && strcmp(key, LABEL_SPAN_NUMBER) == 0)
        is_met = is_in_wanted_span(selection, span_number);
    else if (profile_label(profile, labels, key))
        is_met = has_wanted_label(profile, profile_label_set(profile, labels), wheres, key);
    else if ((attribute = spans_find_attribute(profile, &selection->spans, span_number, key)))
        is_met = conditions_want(wheres, key, profile_string(profile, attribute->value));
    else if (condition->is_fact)
        is_met = condition->is_met_by_fact;
    else
        return ANSWER_NO_LABEL;
    return is_met ? ANSWER_MET : ANSWER_FAILED;
}

static int add_condition(struct selection *selection, const char *text, struct error *err)
{
    const struct profile *profile = selection->profile;
    const vec_text *wheres = &selection->shaping->wheres;
    AUTO_FREE char *key = condition_key(text);
    if (check_key(profile, key, err) < 0)
        return -1;
    const struct fact *fact = facts_find(profile, key);
    struct condition condition = { .is_fact = fact };
    condition.is_met_by_fact = fact && is_fact_wanted(wheres, profile, fact);
    /* A first run need not be labelled. */
    if (strcmp(key, LABEL_RUN) == 0 && profile->runs.len) {
        condition.is_fact = true;
        condition.is_met_by_fact = conditions_want(wheres, key, "1");
    }
    uint64_t number;
    struct error ignored;
    if (strcmp(key, LABEL_SPAN_NUMBER) == 0 &&
        number_parse_whole(text + strlen(key) + 1, 1, INT64_MAX, &number, &ignored) == 0)
        map_insert(&selection->wanted_spans, number, NULL);
    condition.key = take_pointer(key);
    vec_push(&selection->conditions, condition);
    return 0;
}

static int choose_labels(struct selection *selection, struct error *err)
{
    const struct profile *profile = selection->profile;
    vec_for_each(text, &selection->shaping->wheres)
        if (add_condition(selection, *text, err) < 0)
            return -1;
    for (uint32_t set = 0; set < interner_count(&profile->label_sets); set++) {
        bool admits = true;
        vec_for_each(condition, &selection->conditions)
            admits &= selection_judge(selection, condition, set, spans_number_of(profile, set)) ==
                      ANSWER_MET;
        vec_push(&selection->admits_labels, admits);
    }
    return 0;
}

/* The runs that are left out did not cost nothing: they are not counted at all. */
static void choose_runs(struct selection *selection, const vec_text *conditions)
{
    bool names_runs = false;
    vec_for_each(condition, conditions) {
        AUTO_FREE char *key = condition_key(*condition);
        names_runs |= strcmp(key, LABEL_RUN) == 0;
    }
    uint32_t chosen = 0;
    for (size_t run = 1; names_runs && run <= selection->profile->runs.len; run++) {
        AUTO_FREE char *number = alloc_printf("%zu", run);
        vec_push(&selection->run_numbers,
                 conditions_want(conditions, LABEL_RUN, number) ? ++chosen : 0);
    }
}

static int find_offset(const struct profile *profile, const char *option, const char *text,
                       int64_t *offset_ns, struct error *err)
{
    struct moment moment;
    int64_t middle_ns =
        profile->start_unix_ns ? value_add(profile->start_unix_ns, profile->duration_ns / 2) : 0;
    if (!text)
        return 0;
    if (moment_parse(text, clock_unix_ns(), middle_ns, &moment, err) < 0)
        return error_prefix(err, "%s", option);
    if (!moment.is_offset && !profile->start_unix_ns)
        return error_set(
            err, "%s: the profile does not say when it began; give an offset like 2.5s", option);
    *offset_ns = moment.is_offset ? moment.ns : value_add(moment.ns, -profile->start_unix_ns);
    return 0;
}

static int refuse_order(struct error *err)
{
    return error_set(err, "--from is not before --to; swap them");
}

static int choose_stretch(struct selection *selection, const struct shaping *shaping,
                          struct error *err)
{
    const struct profile *profile = selection->profile;
    int64_t from_ns = INT64_MIN, to_ns = INT64_MAX;
    if (find_offset(profile, "--from", shaping->from, &from_ns, err) < 0 ||
        find_offset(profile, "--to", shaping->to, &to_ns, err) < 0)
        return -1;
    if (from_ns >= to_ns)
        return refuse_order(err);
    int64_t end_ns = profile->duration_ns ? profile->duration_ns : INT64_MAX;
    if (from_ns <= 0 && to_ns >= end_ns)
        return 0;
    if (!profile->has_timeline)
        return error_set(err, "--from and --to need the time of each sample, which this profile "
                              "lacks; record with --timeline");
    selection->cuts_time = true;
    selection->from_ns = from_ns > 0 ? from_ns : 0;
    selection->to_ns = to_ns > 0 ? to_ns : 0;
    return 0;
}

int selection_check(const struct shaping *shaping, struct error *err)
{
    vec_for_each(condition, &shaping->wheres)
        if (**condition == '=' || !strchr(*condition, '='))
            return error_set(err, "--where: '%s' is not KEY=VALUE; write it like pid=1234",
                             *condition);
    struct moment from = { 0 }, to = { 0 };
    int64_t now_ns = clock_unix_ns();
    if (shaping->from && moment_parse(shaping->from, now_ns, 0, &from, err) < 0)
        return error_prefix(err, "--from");
    if (shaping->to && moment_parse(shaping->to, now_ns, 0, &to, err) < 0)
        return error_prefix(err, "--to");
    return from.is_offset && to.is_offset && from.ns >= to.ns ? refuse_order(err) : 0;
}

int selection_init(struct selection *selection, const struct profile *profile,
                   const struct shaping *shaping, struct error *err)
{
    selection->profile = profile;
    selection->shaping = shaping;
    spans_index(profile, &selection->spans);
    if ((shaping->threshold_ns || shaping->selects.len) && !profile->has_timeline)
        return error_set(err, "--threshold and --select need the time of each sample, which this "
                              "profile lacks; record with --timeline");
    if (choose_labels(selection, err) < 0)
        return -1;
    choose_runs(selection, &shaping->wheres);
    return choose_stretch(selection, shaping, err);
}

void selection_free(struct selection *selection)
{
    vec_for_each(condition, &selection->conditions)
        free(condition->key);
    vec_free(&selection->conditions);
    map_free(&selection->spans);
    map_free(&selection->wanted_spans);
    vec_free(&selection->admits_labels);
    vec_free(&selection->run_numbers);
}

bool selection_take(const struct selection *selection, struct sample *sample, int64_t *values)
{
    if (!selection->admits_labels.items[sample->labels])
        return false;
    if (!selection->cuts_time)
        return true;
    if (sample->time_ns < 0 || sample->time_ns >= selection->to_ns)
        return false;

    /* One sample of wall time can stand for a long sleep, of which only a part lies within. */
    bool starts_within = sample->time_ns >= selection->from_ns, is_taken = starts_within;
    int64_t start_ns = starts_within ? sample->time_ns : selection->from_ns;
    for (size_t i = 0; i < selection->profile->metrics.len; i++) {
        bool lasts = selection->profile->metrics.items[i].traits.lasts && values[i] > 0;
        int64_t end_ns = value_add(sample->time_ns, lasts ? values[i] : 0);
        if (end_ns > start_ns)
            values[i] = (end_ns < selection->to_ns ? end_ns : selection->to_ns) - start_ns;
        else if (!starts_within)
            values[i] = 0;
        is_taken |= end_ns > start_ns;
    }
    sample->time_ns = start_ns - selection->from_ns;
    return is_taken;
}

uint32_t selection_copy_labels(const struct selection *selection, struct copier *copier,
                               uint32_t labels, uint64_t span_number)
{
    uint32_t copy = copier_label_set(copier, labels);
    size_t run = selection->run_numbers.len ? profile_run_of(selection->profile, labels) : 0;
    if (run && selection->run_numbers.items[run - 1])
        copy = profile_add_run_label(copier->to, copy, selection->run_numbers.items[run - 1]);
    return grouping_complete_labels(&selection->shaping->groups, copier, &selection->spans,
                                    span_number, copy);
}

void selection_cut_description(const struct selection *selection, struct profile *copy)
{
    if (selection->run_numbers.len)
        copy->runs.len = 0;
    for (size_t i = 0; i < selection->run_numbers.len; i++)
        if (selection->run_numbers.items[i])
            vec_push(&copy->runs, selection->profile->runs.items[i]);
    if (!selection->cuts_time)
        return;
    if (copy->start_unix_ns)
        copy->start_unix_ns = value_add(copy->start_unix_ns, selection->from_ns);
    int64_t end_ns = selection->to_ns < copy->duration_ns ? selection->to_ns : copy->duration_ns;
    copy->duration_ns = end_ns > selection->from_ns ? end_ns - selection->from_ns : 0;
    coverage_trim(copy);
}
