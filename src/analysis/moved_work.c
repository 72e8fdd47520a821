/*
 * A garbage collection runs under whichever function allocates next, and any edit shifts that. The
 * same goes for a table that grows, or a module that is loaded at its first use.
 */
#include "analysis/moved_work.h"

#include "base/alloc.h"

/* In margins. Among many callers and functions, some seem to shrink by chance. */
#define CLEAR_SHRINKING 2

/* How many frames lie above the library's at the path's end. */
static size_t count_callers(const struct cost_table *table, const struct call_path *path)
{
    size_t len = path->len;
    while (len && table->functions.items[path->functions[len - 1]].flags & FUNCTION_LIBRARY)
        len--;
    return len;
}

/* For each function of a library, the paths on which it runs below all of the program's own. */
static void list_paths_below_owners(const struct cost_table *table, const path_set *paths,
                                    path_set *paths_of)
{
    vec_for_each(id, paths) {
        const struct call_path *path = &table->paths.items[*id];
        for (size_t depth = count_callers(table, path); depth < path->len; depth++) {
            path_set *own = &paths_of[path->functions[depth]];
            if (!own->len || own->items[own->len - 1] != *id)
                vec_push(own, *id);
        }
    }
}

static bool has_moved(const struct controls *controls, struct bar bar, const path_set *paths)
{
    const struct cost_table *table = controls->table;
    AUTO(interner_free) struct interner callers = { 0 };
    AUTO(vec_release) vec_u32 groups = { 0 };
    AUTO_FREE double *growths = alloc_zeroed(paths->len + 1, sizeof(*growths));
    vec_for_each(id, paths) {
        const struct call_path *path = &table->paths.items[*id];
        uint32_t group = interner_add(&callers, path->functions,
                                      count_callers(table, path) * sizeof(*path->functions));
        growths[group] += path->cost[SIDE_NEW] - path->cost[SIDE_BASE];
        vec_push(&groups, group);
    }
    AUTO(vec_release) path_set grown = { 0 }, rest = { 0 };
    for (size_t i = 0; i < groups.len; i++) {
        path_set *set = growths[groups.items[i]] > bar.growth / 2 ? &grown : &rest;
        vec_push(set, paths->items[i]);
    }
    if (!grown.len || !rest.len)
        return false;
    struct estimate whole = estimate_path_set(controls, paths);
    struct estimate others = estimate_path_set(controls, &rest);
    return whole.growth < bar.growth && whole.growth + estimate_margin(&whole) < 2 * bar.growth &&
           others.growth < -CLEAR_SHRINKING * estimate_margin(&others);
}

void moved_work_set_aside(const struct controls *controls, struct bar bar, path_set *paths)
{
    const struct cost_table *table = controls->table;
    size_t count = table->functions.len;
    AUTO_FREE path_set *paths_of = alloc_zeroed(count + 1, sizeof(*paths_of));
    AUTO_FREE bool *is_moved = alloc_zeroed(table->paths.len + 1, sizeof(*is_moved));
    list_paths_below_owners(table, paths, paths_of);
    for (size_t function = 0; function < count; function++) {
        /* An interpreter's loop holds all of the program's work, where a gain excuses no loss. */
        bool is_small =
            table->functions.items[function].total[SIDE_BASE] < table->total[SIDE_BASE] / 4;
        if (is_small && has_moved(controls, bar, &paths_of[function]))
            vec_for_each(id, &paths_of[function])
                is_moved[*id] = true;
        vec_free(&paths_of[function]);
    }
    size_t kept = 0;
    vec_for_each(id, paths)
        if (!is_moved[*id])
            paths->items[kept++] = *id;
    paths->len = kept;
}
