/* Chooses samples by their labels and their times: --where, --from and --to. */
#pragma once

#include "base/map.h"
#include "profile/copier.h"
#include "profile/shape.h"

/* The key of a --where. */
struct condition {
    char *key;
    bool is_fact, is_met_by_fact; /* a fact stands in where the label is missing */
};

enum answer {
    ANSWER_MET,
    ANSWER_FAILED,
    ANSWER_NO_LABEL,
};

struct selection {
    const struct profile *profile;
    const struct shaping *shaping;
    VEC(struct condition) conditions;
    struct map spans, wanted_spans; /* by number: the index of all, and those that --where names */
    VEC(bool) admits_labels;        /* for each label set */
    vec_u32 run_numbers;            /* each run's among those chosen, or 0; empty if all are kept */
    bool cuts_time;
    int64_t from_ns, to_ns; /* after the profile's start */
};

/* The KEY of "KEY=VALUE", or all of a text without "=". The caller frees it. */
char *condition_key(const char *condition);
/* Whether one of them is KEY=VALUE. Conditions on one key are alternatives. */
bool conditions_want(const vec_text *conditions, const char *key, const char *value);

/* Refuses what is wrong whatever the profile. */
int selection_check(const struct shaping *shaping, struct error *err);
/* `selection` starts zeroed. */
int selection_init(struct selection *selection, const struct profile *profile,
                   const struct shaping *shaping, struct error *err);
void selection_free(struct selection *selection);

/* Whether to keep the sample. If so, its time and values become those within the stretch. */
bool selection_take(const struct selection *selection, struct sample *sample, int64_t *values);
/*
 * What a label set says to one condition. In a span, the span's attributes and those of the spans
 * around it count as labels, and so do all their numbers.
 */
enum answer selection_judge(const struct selection *selection, const struct condition *condition,
                            uint32_t labels, uint64_t span_number);
/* Copies a label set, with the number that its run has among those chosen, and the keys to group
 * by. */
uint32_t selection_copy_labels(const struct selection *selection, struct copier *copier,
                               uint32_t labels, uint64_t span_number);
/* Leaves a copy of the profile the chosen runs, and the start and the duration of the stretch. */
void selection_cut_description(const struct selection *selection, struct profile *copy);

/* False if a fact of the profile, such as one from --label, fails a --where. */
bool selection_admits_facts(const struct profile *profile, const struct shaping *shaping);
/* Whether a --where names a fact of `other` that `profile` has neither as a fact nor as a label. */
bool selection_lacks_fact_of(const struct profile *profile, const struct profile *other,
                             const struct shaping *shaping);
