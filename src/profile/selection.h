/* Chooses samples by their labels and their times: --where, --from and --to. */
#pragma once

#include "profile/shape.h"

struct selection {
    const struct profile *profile;
    VEC(bool) admits_labels; /* for each label set */
    vec_u32 run_numbers;     /* each run's among those chosen, or 0; empty if all are kept */
    bool cuts_time;
    int64_t from_ns, to_ns; /* after the profile's start */
    int lasting_metric;     /* or -1 */
};

/* Refuses what is wrong whatever the profile. */
int selection_check(const struct shaping *shaping, struct error *err);
/* `selection` starts zeroed. */
int selection_init(struct selection *selection, const struct profile *profile,
                   const struct shaping *shaping, struct error *err);
void selection_free(struct selection *selection);

/* Whether to keep the sample. If so, its time and values become those within the stretch. */
bool selection_take(const struct selection *selection, struct sample *sample, int64_t *values);
/* The new number of the label set's run, or 0 if it keeps the one that it has. */
uint32_t selection_run_number(const struct selection *selection, uint32_t label_set);
/* Leaves a copy of the profile the chosen runs, and the start and the duration of the stretch. */
void selection_cut_description(const struct selection *selection, struct profile *copy);

/* False if a fact of the profile, such as one from --label, fails a --where. */
bool selection_admits_facts(const struct profile *profile, const struct shaping *shaping);
