/*
 * Goes down from a path set that grew to the smallest piece of code that holds the growth, and then
 * back up to a caller if the profiles show that the code itself is unchanged.
 */
#include "analysis/blame.h"

#include <math.h>

#include "analysis/statistics.h"
#include "base/alloc.h"

#define MOST 0.65      /* of the growth, for one function to be its cause */
#define NEARLY_ALL 0.8 /* of the growth, for a caller to contain it */
#define IN_STEP_P 0.005

/* The new cost is at the base's speed. */
struct sum {
    double base, new;
};

struct function_sums {
    struct sum owned, within, leaf;
    double depth; /* of its innermost call, summed by cost */
    const struct call_path *counted_in;
};

struct inquiry {
    const struct controls *controls;
    const struct cost_table *table;
    const path_set *open;
    double drift;
    struct function_sums *sums_of; /* of the path set last counted, by function */
    struct sum all;
};

static double growth_of(struct sum sum)
{
    return sum.new - sum.base;
}

static void add_path(const struct inquiry *inquiry, struct sum *sum, const struct call_path *path)
{
    sum->base += path->cost[SIDE_BASE];
    sum->new += path->cost[SIDE_NEW] / inquiry->drift;
}

static void count_call(const struct inquiry *inquiry, struct function_sums *sums,
                       const struct call_path *path, size_t depth)
{
    if (sums->counted_in == path)
        return;
    sums->counted_in = path;
    add_path(inquiry, &sums->within, path);
    sums->depth += (double)depth * (path->cost[SIDE_BASE] + path->cost[SIDE_NEW] / inquiry->drift);
}

static void count(struct inquiry *inquiry, const path_set *paths)
{
    memset(inquiry->sums_of, 0, inquiry->table->functions.len * sizeof(*inquiry->sums_of));
    inquiry->all = (struct sum){ 0 };
    vec_for_each(id, paths) {
        const struct call_path *path = &inquiry->table->paths.items[*id];
        add_path(inquiry, &inquiry->all, path);
        add_path(inquiry, &inquiry->sums_of[path->owner].owned, path);
        add_path(inquiry, &inquiry->sums_of[path->functions[path->len - 1]].leaf, path);
        for (size_t depth = path->len; depth-- > path->start;)
            count_call(inquiry, &inquiry->sums_of[path->functions[depth]], path, depth);
    }
}

static double mean_depth(const struct function_sums *sums)
{
    return sums->depth / (sums->within.base + sums->within.new);
}

static bool is_own_code(const struct inquiry *inquiry, uint32_t function)
{
    return !(inquiry->table->functions.items[function].flags & (FUNCTION_TASK | FUNCTION_LIBRARY));
}

static bool passes_through(const struct call_path *path, uint32_t function)
{
    for (size_t depth = path->start; depth < path->len; depth++)
        if (path->functions[depth] == function)
            return true;
    return false;
}

enum reach {
    REACH_OWNED,
    REACH_WITHIN,
};

static path_set select_paths(const struct inquiry *inquiry, const path_set *from, uint32_t function,
                             enum reach reach)
{
    path_set selected = { 0 };
    vec_for_each(id, from) {
        const struct call_path *path = &inquiry->table->paths.items[*id];
        if (reach == REACH_OWNED ? path->owner == function : passes_through(path, function))
            vec_push(&selected, *id);
    }
    return selected;
}

static struct estimate estimate_owned(const struct inquiry *inquiry, uint32_t function)
{
    AUTO(vec_release) path_set owned = select_paths(inquiry, inquiry->open, function, REACH_OWNED);
    return estimate_path_set(inquiry->controls, &owned);
}

static uint32_t top_owner(const struct inquiry *inquiry)
{
    uint32_t top = 0;
    for (uint32_t id = 1; id < inquiry->table->functions.len; id++)
        if (growth_of(inquiry->sums_of[id].owned) > growth_of(inquiry->sums_of[top].owned))
            top = id;
    return top;
}

/* The innermost function that holds that share of the growth, or NO_FUNCTION. */
static uint32_t innermost_holder(const struct inquiry *inquiry, double share,
                                 bool (*accepts)(const struct inquiry *, uint32_t))
{
    uint32_t best = NO_FUNCTION;
    for (uint32_t id = 0; id < inquiry->table->functions.len; id++) {
        const struct function_sums *sums = &inquiry->sums_of[id];
        if (sums->counted_in && growth_of(sums->within) >= share * growth_of(inquiry->all) &&
            (!accepts || accepts(inquiry, id)) &&
            (best == NO_FUNCTION || mean_depth(sums) > mean_depth(&inquiry->sums_of[best])))
            best = id;
    }
    return best;
}

/* Growth as a share of the average cost, which stays finite for what is new. */
static double rate_of(struct sum sum)
{
    return sum.base + sum.new > 0 ? 2 * growth_of(sum) / (sum.base + sum.new) : 0;
}

/* True if three or more functions grew alike, and nothing much stood still beside them. */
static bool grew_evenly(const struct inquiry *inquiry, uint32_t caller)
{
    size_t growers = 0;
    double grown = 0, rate = rate_of(inquiry->all);
    for (uint32_t id = 0; id < inquiry->table->functions.len; id++) {
        struct sum owned = inquiry->sums_of[id].owned;
        if (rate_of(owned) >= rate / 2) {
            growers += owned.base >= 0.02 * inquiry->all.base;
            grown += owned.base;
        } else if (id == caller && owned.base >= 0.05 * inquiry->all.base) {
            return false;
        }
    }
    return growers >= 3 && grown >= NEARLY_ALL * inquiry->all.base;
}

static struct culprit descend(struct inquiry *inquiry, const path_set *grown, struct bar bar)
{
    count(inquiry, grown);
    uint32_t top = top_owner(inquiry);
    uint32_t holder = innermost_holder(inquiry, NEARLY_ALL, is_own_code);
    if (holder == NO_FUNCTION)
        holder = innermost_holder(inquiry, NEARLY_ALL, NULL);
    bool blames_top = holder == NO_FUNCTION ||
                      growth_of(inquiry->sums_of[top].owned) >= MOST * growth_of(inquiry->all);
    if (!blames_top && !grew_evenly(inquiry, holder)) {
        struct estimate alone = estimate_owned(inquiry, top);
        blames_top = bar_is_cleared(bar, &alone);
    }
    if (blames_top)
        return (struct culprit){ top, CAUSE_SELF, NO_FUNCTION,
                                 select_paths(inquiry, inquiry->open, top, REACH_OWNED) };
    return (struct culprit){ holder, CAUSE_SPREAD, NO_FUNCTION,
                             select_paths(inquiry, inquiry->open, holder, REACH_WITHIN) };
}

static bool is_new_code(const struct inquiry *inquiry, uint32_t function)
{
    return is_own_code(inquiry, function) &&
           inquiry->table->functions.items[function].total[SIDE_BASE] == 0;
}

/* True if the piece clearly did not grow at that rate. */
static bool stood_still(const struct inquiry *inquiry, struct sum piece, double rate)
{
    const struct cost_table *table = inquiry->table;
    double expected = rate * (piece.base + piece.new) / 2, variance = 0;
    for_each_side(side)
        variance += cost_table_sampling_variance(table, side, (piece.base + piece.new) / 2) /
                    (double)table->runs[side];
    double error = sqrt(fmax(0.25, inquiry->controls->dispersion) * variance);
    return growth_of(piece) < expected / 3 && expected - growth_of(piece) > 2.5 * error;
}

/* True if the culprit's code costs the same as before for a good part of its other callers. */
static bool is_steady_elsewhere(const struct inquiry *inquiry, const path_set *paths,
                                uint32_t caller)
{
    const struct controls *controls = inquiry->controls;
    AUTO_FREE struct sum *parts = alloc_zeroed(controls->parts.len, sizeof(*parts));
    struct sum outside = { 0 };
    vec_for_each(id, paths) {
        const struct call_path *path = &inquiry->table->paths.items[*id];
        if (!passes_through(path, caller)) {
            add_path(inquiry, &outside, path);
            add_path(inquiry, &parts[controls->part_of_path.items[*id]], path);
        }
    }
    double rate = rate_of(inquiry->sums_of[caller].within), steady = 0;
    for (size_t part = 0; part < controls->parts.len; part++)
        steady += stood_still(inquiry, parts[part], rate) ? parts[part].base : 0;
    return outside.base > 0 && (stood_still(inquiry, outside, rate) || steady >= outside.base / 3);
}

/* The function above the culprit in which its growth is most concentrated. */
static uint32_t find_demanding_caller(const struct inquiry *inquiry, const struct culprit *culprit)
{
    /* Under mutual recursion a function can also lie below the culprit, which does not count. */
    AUTO_FREE struct function_sums *above =
        alloc_zeroed(inquiry->table->functions.len, sizeof(*above));
    vec_for_each(id, &culprit->paths) {
        const struct call_path *path = &inquiry->table->paths.items[*id];
        for (size_t depth = path->start;
             depth < path->len && path->functions[depth] != culprit->function; depth++) {
            struct function_sums *sums = &above[path->functions[depth]];
            if (sums->counted_in != path)
                add_path(inquiry, &sums->within, path);
            sums->counted_in = path;
        }
    }
    uint32_t best = NO_FUNCTION;
    double most = 0;
    for (uint32_t id = 0; id < inquiry->table->functions.len; id++) {
        const struct function_sums *sums = &inquiry->sums_of[id];
        if (!is_own_code(inquiry, id) ||
            growth_of(above[id].within) <= fmax(0, 0.3 * growth_of(inquiry->all)))
            continue;
        double score = growth_of(sums->within) * rate_of(sums->within);
        /* A stray sample must not make a function's caller win over the function. */
        bool is_deeper =
            best != NO_FUNCTION && mean_depth(sums) > mean_depth(&inquiry->sums_of[best]);
        if (best == NO_FUNCTION || score > most * (is_deeper ? 0.9 : 1.1)) {
            best = id;
            most = score;
        }
    }
    return best;
}

static void pass_blame(const struct inquiry *inquiry, struct culprit *culprit, const path_set *from,
                       uint32_t caller)
{
    path_set paths = select_paths(inquiry, from, caller, REACH_WITHIN);
    vec_free(&culprit->paths);
    *culprit = (struct culprit){ caller, CAUSE_CALLS, culprit->function, paths };
}

/* The caller through which most of the culprit's growth comes, or NO_FUNCTION. */
static uint32_t find_main_caller(const struct inquiry *inquiry, const struct culprit *culprit)
{
    AUTO_FREE struct sum *sums = alloc_zeroed(inquiry->table->functions.len, sizeof(*sums));
    vec_for_each(id, &culprit->paths) {
        const struct call_path *path = &inquiry->table->paths.items[*id];
        uint32_t caller = NO_FUNCTION;
        for (size_t depth = path->start;
             depth < path->len && path->functions[depth] != culprit->function; depth++)
            caller = is_own_code(inquiry, path->functions[depth]) ? path->functions[depth] : caller;
        if (caller != NO_FUNCTION)
            add_path(inquiry, &sums[caller], path);
    }
    for (uint32_t id = 0; id < inquiry->table->functions.len; id++)
        if (growth_of(sums[id]) > fmax(0, NEARLY_ALL * growth_of(inquiry->all)))
            return id;
    return NO_FUNCTION;
}

/* A loop that goes round more often costs more itself, at the rate of what it calls. */
static bool grew_in_step(const struct inquiry *inquiry, uint32_t caller)
{
    struct estimate own = estimate_owned(inquiry, caller);
    double rate = rate_of((struct sum){ own.cost[SIDE_BASE], own.cost[SIDE_BASE] + own.growth });
    return own.p < IN_STEP_P && rate >= rate_of(inquiry->all) / 2 &&
           rate <= rate_of(inquiry->all) * 2;
}

static void ascend(struct inquiry *inquiry, struct culprit *culprit)
{
    uint32_t caller = find_demanding_caller(inquiry, culprit);
    if (caller != NO_FUNCTION && is_steady_elsewhere(inquiry, &culprit->paths, caller)) {
        pass_blame(inquiry, culprit, &culprit->paths, caller);
        return;
    }
    caller = find_main_caller(inquiry, culprit);
    if (caller != NO_FUNCTION && grew_in_step(inquiry, caller)) {
        pass_blame(inquiry, culprit, inquiry->open, caller);
        culprit->cause = CAUSE_SPREAD;
    }
}

/* The nearest function below the culprit that has a telling name and holds most of the growth. */
static uint32_t find_callee(const struct inquiry *inquiry, const struct culprit *culprit)
{
    const struct cost_table *table = inquiry->table;
    AUTO_FREE struct function_sums *below = alloc_zeroed(table->functions.len, sizeof(*below));
    vec_for_each(id, &culprit->paths) {
        const struct call_path *path = &table->paths.items[*id];
        size_t first = path->len;
        while (first > 0 && path->functions[first - 1] != culprit->function)
            first--;
        for (size_t depth = first; first && depth < path->len; depth++)
            count_call(inquiry, &below[path->functions[depth]], path, depth - first);
    }
    uint32_t callee = NO_FUNCTION;
    for (uint32_t id = 0; id < table->functions.len; id++) {
        unsigned flags = table->functions.items[id].flags;
        bool is_mute = flags & FUNCTION_UNNAMED && flags & FUNCTION_LIBRARY;
        if (below[id].counted_in && !is_mute &&
            growth_of(below[id].within) >= MOST * growth_of(inquiry->all) &&
            (callee == NO_FUNCTION || mean_depth(&below[id]) < mean_depth(&below[callee])))
            callee = id;
    }
    return callee;
}

/* An owner also answers for libraries and for calls that it did not make before. */
static void name_callee(const struct inquiry *inquiry, struct culprit *culprit)
{
    const struct function_sums *own = &inquiry->sums_of[culprit->function];
    if (growth_of(own->leaf) > (1 - MOST) * growth_of(inquiry->all))
        return;
    culprit->cause = CAUSE_CALLS;
    culprit->callee = find_callee(inquiry, culprit);
}

struct culprit blame_find(const struct controls *controls, const path_set *open,
                          const path_set *grown, const struct estimate *estimate, struct bar bar)
{
    const struct cost_table *table = controls->table;
    AUTO_FREE struct function_sums *sums_of = alloc_zeroed(table->functions.len, sizeof(*sums_of));
    double drift = estimate->cost[SIDE_NEW] / (estimate->cost[SIDE_BASE] + estimate->growth);
    struct inquiry inquiry = { controls, table, open, drift, sums_of };

    struct culprit culprit = descend(&inquiry, grown, bar);
    count(&inquiry, &culprit.paths);
    uint32_t newcomer = innermost_holder(&inquiry, MOST, is_new_code);
    if (newcomer != NO_FUNCTION && growth_of(inquiry.all) > 0) {
        culprit.function = newcomer;
        if (table->functions.items[newcomer].flags & FUNCTION_MAYBE_HIDDEN) {
            culprit.cause = CAUSE_SELF;
            name_callee(&inquiry, &culprit);
        } else {
            culprit.cause = CAUSE_NEW;
        }
        return culprit;
    }
    ascend(&inquiry, &culprit);
    if (culprit.cause == CAUSE_SELF)
        name_callee(&inquiry, &culprit);
    return culprit;
}
