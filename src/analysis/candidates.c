/* Groups call paths by their owners, and by the functions that they all pass through. */
#include "analysis/candidates.h"

#include "analysis/statistics.h"
#include "base/alloc.h"

static double least_size(const struct diff *diff)
{
    return fmax(diff->options.threshold, FINEST_THRESHOLD) * diff->table.total[SIDE_BASE];
}

void candidates_free(vec_candidate *candidates)
{
    vec_for_each(candidate, candidates)
        vec_free(&candidate->paths);
    vec_free(candidates);
}

/* Takes `paths`. A chain of callers with the same call paths is one test, not many. */
static void consider(const struct diff *diff, struct interner *seen, path_set paths, bool is_owned,
                     vec_candidate *candidates)
{
    const struct cost_table *table = &diff->table;
    double new_cost = 0;
    vec_for_each(id, &paths)
        new_cost += table->paths.items[*id].cost[SIDE_NEW];
    double least = least_size(diff) * fmin(1, table->total[SIDE_NEW] / table->total[SIDE_BASE]);
    uint32_t known = interner_count(seen);
    if (new_cost > 0 && new_cost >= least &&
        interner_add(seen, paths.items, paths.len * sizeof(uint32_t)) == known)
        vec_push(candidates,
                 (struct candidate){ paths, is_owned, estimate_path_set(&diff->controls, &paths) });
    else
        vec_free(&paths);
}

void candidates_list(const struct diff *diff, const path_set *open, vec_candidate *candidates)
{
    const struct cost_table *table = &diff->table;
    size_t count = table->functions.len;
    AUTO_FREE path_set *owned = alloc_zeroed(count, sizeof(*owned));
    AUTO_FREE path_set *within = alloc_zeroed(count, sizeof(*within));
    vec_for_each(id, open) {
        const struct call_path *path = &table->paths.items[*id];
        vec_push(&owned[path->owner], *id);
        vec_for_each(function, &path->common) {
            path_set *paths = &within[*function];
            if (!paths->len || paths->items[paths->len - 1] != *id)
                vec_push(paths, *id);
        }
    }
    AUTO(interner_free) struct interner seen = { 0 };
    for (size_t id = 0; id < count; id++)
        consider(diff, &seen, owned[id], true, candidates);
    path_set whole = { 0 };
    vec_append(&whole, open->items, open->len);
    consider(diff, &seen, whole, false, candidates);
    for (size_t id = 0; id < count; id++) {
        if (table->functions.items[id].flags & FUNCTION_LIBRARY)
            vec_free(&within[id]);
        else
            consider(diff, &seen, within[id], false, candidates);
    }
}

double candidates_level(const vec_candidate *candidates, double threshold, double rate)
{
    AUTO(vec_release) VEC(double) reaches = { 0 };
    vec_for_each(candidate, candidates) {
        const struct estimate *estimate = &candidate->estimate;
        if (estimate->testable)
            vec_push(&reaches, student_tail(threshold / estimate->error, estimate->df));
    }
    median_low(reaches.items, reaches.len); /* for the order that it leaves */
    size_t left = reaches.len;
    double budget = rate;
    for (size_t i = 0; left > 2 && reaches.items[i] < budget / (double)left; i++, left--)
        budget -= reaches.items[i];
    return budget / (double)(left > 2 ? left : 2);
}
