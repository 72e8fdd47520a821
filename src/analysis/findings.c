/* Explains the most concentrated growth first, and then tests what is left. */
#include "analysis/findings.h"

#include "analysis/statistics.h"

#define MAX_FINDINGS 20

/* Of the path sets that clear the bar, the one in which growth is most concentrated. */
static const struct candidate *find_sharpest(const vec_candidate *candidates, struct bar bar)
{
    const struct candidate *best = NULL;
    double most = 0;
    vec_for_each(candidate, candidates) {
        const struct estimate *estimate = &candidate->estimate;
        if (!bar_is_cleared(bar, estimate))
            continue;
        double score =
            square(estimate->growth) / (2 * estimate->cost[SIDE_BASE] + estimate->growth);
        if (score > most) {
            most = score;
            best = candidate;
        }
    }
    return best;
}

void finding_set_callers(const struct cost_table *table, const path_set *paths,
                         struct finding *finding)
{
    double most = -INFINITY;
    vec_for_each(id, paths) {
        const struct call_path *path = &table->paths.items[*id];
        size_t depth = 0;
        while (depth < path->len && path->functions[depth] != finding->function)
            depth++;
        if (depth < path->len && path->cost[SIDE_NEW] - path->cost[SIDE_BASE] > most) {
            most = path->cost[SIDE_NEW] - path->cost[SIDE_BASE];
            finding->callers.len = 0;
            vec_append(&finding->callers, path->functions, depth);
        }
    }
}

/* Both are in rising order. */
static void remove_paths(path_set *open, const path_set *gone)
{
    size_t kept = 0, next = 0;
    vec_for_each(id, open) {
        while (next < gone->len && gone->items[next] < *id)
            next++;
        if (next == gone->len || gone->items[next] != *id)
            open->items[kept++] = *id;
    }
    open->len = kept;
}

/* Finds the cause of a candidate's growth, and takes what that explains out of `open`. */
static struct finding explain(const struct diff *diff, path_set *open,
                              const struct candidate *grown, struct bar bar)
{
    struct culprit culprit =
        blame_find(&diff->controls, open, &grown->paths, &grown->estimate, bar);
    struct finding finding = { culprit.function, culprit.cause, culprit.callee,
                               .basis = &diff->basis };
    finding.estimate = estimate_path_set(&diff->controls, &culprit.paths);
    finding_set_callers(&diff->table, &culprit.paths, &finding);
    if (!bar_is_cleared(bar, &finding.estimate)) {
        finding.estimate = grown->estimate;
        remove_paths(open, &grown->paths);
    }
    remove_paths(open, &culprit.paths);
    vec_free(&culprit.paths);
    return finding;
}

static int worst_first(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    return COMPARE(b->estimate.growth, a->estimate.growth);
}

void findings_sort(vec_finding *findings)
{
    vec_sort(findings, worst_first);
}

static bool is_listed(const vec_finding *findings, uint32_t function)
{
    vec_for_each(finding, findings)
        if (finding->function == function)
            return true;
    return false;
}

/*
 * An offset in a file that did not change says nothing to a reviewer. The nearest caller with a
 * name answers for it, or the process where the cost lies in a named callee.
 */
static void prefer_named_caller(const struct cost_table *table, const vec_finding *findings,
                                struct finding *finding)
{
    const struct function *functions = table->functions.items;
    unsigned flags = functions[finding->function].flags;
    if (!(flags & FUNCTION_UNNAMED) || flags & (FUNCTION_ADRIFT | FUNCTION_TASK))
        return;
    for (size_t depth = finding->callers.len; depth-- > 0;) {
        uint32_t caller = finding->callers.items[depth];
        bool is_process = depth == 0 && functions[caller].flags & FUNCTION_TASK;
        if (!function_is_familiar(&functions[caller]) &&
            !(is_process && finding->callee != NO_FUNCTION))
            continue;
        if (is_listed(findings, caller))
            return;
        finding->function = caller;
        finding->cause = CAUSE_CALLS;
        finding->callers.len = depth;
        return;
    }
}

void findings_collect(const struct diff *diff, const path_set *whole,
                      const vec_candidate *candidates, struct bar bar, vec_finding *findings)
{
    AUTO(vec_release) path_set open = { 0 };
    AUTO(candidates_free) vec_candidate rest = { 0 };
    vec_append(&open, whole->items, whole->len);
    const struct candidate *grown = find_sharpest(candidates, bar);
    for (int round = 0; grown && round < MAX_FINDINGS; round++) {
        struct finding finding = explain(diff, &open, grown, bar);
        prefer_named_caller(&diff->table, findings, &finding);
        if (is_listed(findings, finding.function))
            vec_free(&finding.callers);
        else
            vec_push(findings, finding);
        candidates_free(&rest);
        candidates_list(diff, &open, &rest);
        grown = find_sharpest(&rest, bar);
    }
    findings_sort(findings);
}

void findings_free(vec_finding *findings)
{
    vec_for_each(finding, findings)
        vec_free(&finding->callers);
    vec_free(findings);
}
