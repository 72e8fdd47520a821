/*
 * A call path's owner is its innermost function that could be the cause of a change. That passes
 * over libraries and the kernel, which are the same code on both sides, and over calls that only
 * one side makes: an inlined or split-off function then stays part of its caller on both. Such
 * calls are taken out first, so that what lies below them has the same callers on both sides. A
 * function that only moved to another caller is cut loose from its callers.
 */
#include "analysis/ownership.h"

#include <math.h>

#include "analysis/statistics.h"
#include "base/alloc.h"
#include "base/map.h"

#define INLINED_REMAINDER 0.1 /* of a call's cost, which colder call sites may keep */
#define MOVED_SHARE 0.005     /* of the total: anything smaller comes and goes by chance */
#define MAX_GROWTH_PER_MOVE 4
#define NOTABLE_SHARE 0.01
#define MAX_BYPASS_ROUNDS 3

enum call_fate {
    CALL_STAYED,
    CALL_ABSORBED, /* its cost belongs to the caller */
    CALL_MOVED,
};

struct call {
    uint32_t caller, callee;
    double cost[SIDE_COUNT]; /* the new one at the base's speed */
    const struct call_path *counted_in;
    enum call_fate fate;
    double onward, bypassed; /* what its callee passes on; how much of that now goes around it */
};

/* What happened to the calls of one function. */
struct traffic {
    double only[SIDE_COUNT];    /* on calls that only this side makes */
    double inlined[SIDE_COUNT]; /* how much of that their callers spend themselves on the other */
    double excess[SIDE_COUNT];  /* by which calls cost more on this side */
    double marked_excess[SIDE_COUNT]; /* the same of calls that cost a good part more */
};

struct calls {
    VEC(struct call) list;
    struct map index;
};

/* Enough to tell a vanished call from a faster machine. The tests use a better one. */
static double rough_drift(const struct cost_table *table)
{
    AUTO(vec_release) VEC(double) ratios = { 0 };
    vec_for_each(function, &table->functions) {
        double before = function->self[SIDE_BASE], after = function->self[SIDE_NEW];
        if (before > NOTABLE_SHARE * table->total[SIDE_BASE] &&
            after > NOTABLE_SHARE * table->total[SIDE_NEW])
            vec_push(&ratios, after / before);
    }
    if (!table->may_drift || ratios.len < 2)
        return 1;
    vec_push(&ratios, 1);
    return median_low(ratios.items, ratios.len);
}

static void calls_free(struct calls *calls)
{
    vec_free(&calls->list);
    map_free(&calls->index);
}

static uint64_t pair_key(uint32_t first, uint32_t second)
{
    return (uint64_t)first << 32 | second;
}

/* Until the owners are known, `common` holds the depths of the frames that are left. */
static uint32_t function_at(const struct call_path *path, size_t step)
{
    return path->functions[path->common.items[step]];
}

static struct call *call_at(struct calls *calls, const struct call_path *path, size_t step)
{
    bool added;
    uint32_t caller = function_at(path, step - 1), callee = function_at(path, step);
    struct map_entry *entry = map_insert(&calls->index, pair_key(caller, callee), &added);
    if (added) {
        entry->value = calls->list.len;
        vec_push(&calls->list, (struct call){ caller, callee });
    }
    return &calls->list.items[entry->value];
}

static bool is_on_both_sides(const struct function *function)
{
    return function->total[SIDE_BASE] > 0 && function->total[SIDE_NEW] > 0;
}

static void drop_one_sided_functions(struct cost_table *table)
{
    vec_for_each(path, &table->paths) {
        for (uint32_t depth = 0; depth < path->len; depth++) {
            if (!depth || is_on_both_sides(&table->functions.items[path->functions[depth]]))
                vec_push(&path->common, depth);
        }
    }
}

static void sum_calls(struct calls *calls, const struct cost_table *table, double drift)
{
    calls_free(calls);
    vec_for_each(path, &table->paths) {
        for (size_t step = 1; step < path->common.len; step++) {
            struct call *call = call_at(calls, path, step);
            if (call->counted_in == path)
                continue;
            call->counted_in = path;
            call->cost[SIDE_BASE] += path->cost[SIDE_BASE];
            call->cost[SIDE_NEW] += path->cost[SIDE_NEW] / drift;
        }
    }
}

static bool is_only_on(const struct call *call, enum side side)
{
    return call->cost[!side] <= (side == SIDE_BASE ? INLINED_REMAINDER * call->cost[side] : 0);
}

static double excess_of(const double cost[SIDE_COUNT], enum side side)
{
    return fmax(0, cost[side] - cost[!side]);
}

/* Finds how much of what one side calls through a function, the other side calls directly. */
static void sum_bypasses(struct calls *calls, const struct cost_table *table)
{
    AUTO(map_free) struct map flow_of_route = { 0 };
    AUTO(vec_release) VEC(double) flows = { 0 };
    vec_push(&flows, 0); /* a route's value is 0 until it has a flow */
    vec_for_each(path, &table->paths) {
        for (size_t step = 1; step + 1 < path->common.len; step++) {
            struct call *call = call_at(calls, path, step);
            enum side side = is_only_on(call, SIDE_BASE) ? SIDE_BASE : SIDE_NEW;
            if (!is_only_on(call, side))
                continue;
            call->onward += path->cost[side];
            uint32_t next = function_at(path, step + 1);
            const struct map_entry *found = map_find(&calls->index, pair_key(call->caller, next));
            if (!found)
                continue;
            const double *direct = calls->list.items[found->value].cost;
            uint64_t key = pair_key((uint32_t)(call - calls->list.items), next);
            struct map_entry *route = map_insert(&flow_of_route, key, NULL);
            if (!route->value) {
                route->value = flows.len;
                vec_push(&flows, excess_of(direct, !side));
            }
            double *unclaimed = &flows.items[route->value];
            double taken = fmin(path->cost[side], *unclaimed);
            *unclaimed -= taken;
            call->bypassed += taken;
        }
    }
}

/* Takes out the calls that were inlined at one site. False if there are none. */
static bool drop_bypassed_calls(struct calls *calls, struct cost_table *table)
{
    sum_bypasses(calls, table);
    bool dropped = false;
    AUTO(vec_release) vec_u32 kept = { 0 };
    vec_for_each(path, &table->paths) {
        kept.len = 0;
        for (size_t step = 0; step < path->common.len; step++) {
            const struct call *call = step ? call_at(calls, path, step) : NULL;
            if (!call || call->bypassed <= call->onward / 2)
                vec_push(&kept, path->common.items[step]);
        }
        dropped |= kept.len < path->common.len;
        path->common.len = 0;
        vec_append(&path->common, kept.items, kept.len);
    }
    return dropped;
}

static void add_traffic(struct traffic *traffic, const struct call *call,
                        const struct function *caller, double drift)
{
    double own[] = { caller->self[SIDE_BASE], caller->self[SIDE_NEW] / drift };
    for_each_side(side) {
        double only = is_only_on(call, side) ? call->cost[side] : 0;
        double excess = excess_of(call->cost, side);
        traffic->only[side] += only;
        traffic->inlined[side] += fmin(only, excess_of(own, !side));
        traffic->excess[side] += excess;
        traffic->marked_excess[side] += excess > call->cost[side] / 4 ? excess : 0;
    }
}

/* A slight excess may be noise, so it must match more closely, with no sign of inlining. */
static bool has_moved(const struct traffic *traffic, enum side side)
{
    double only = traffic->only[side];
    return traffic->marked_excess[!side] >= only / 2 ||
           (traffic->excess[!side] >= 0.7 * only && traffic->inlined[side] < only / 4);
}

/* A call that grew by far more than was moved has a cause of its own, among its callers. */
static bool took_over(const struct call *call, enum side side, double moved, double least_move)
{
    double excess = excess_of(call->cost, side);
    return excess >= least_move && excess <= MAX_GROWTH_PER_MOVE * moved;
}

static enum call_fate find_fate(const struct call *call, const struct traffic *traffic,
                                double least_move)
{
    for_each_side(side) {
        if (traffic->only[side] >= least_move && has_moved(traffic, side) &&
            (is_only_on(call, side) || took_over(call, !side, traffic->only[side], least_move)))
            return CALL_MOVED;
    }
    return is_only_on(call, SIDE_BASE) || is_only_on(call, SIDE_NEW) ? CALL_ABSORBED : CALL_STAYED;
}

static void decide_fates(struct calls *calls, const struct cost_table *table, double drift)
{
    AUTO_FREE struct traffic *traffic = alloc_zeroed(table->functions.len, sizeof(*traffic));
    vec_for_each(call, &calls->list)
        add_traffic(&traffic[call->callee], call, &table->functions.items[call->caller], drift);
    /* All waits end in the same few calls. That another function now waits there is the finding. */
    bool is_wall_per_second = table->follows_speed && !table->may_drift;
    double least_move = is_wall_per_second ? INFINITY : MOVED_SHARE * table->total[SIDE_BASE];
    vec_for_each(call, &calls->list)
        call->fate = find_fate(call, &traffic[call->callee], least_move);
}

static uint32_t place_below(struct map *children, place_parents *parents, uint32_t parent,
                            uint32_t function)
{
    bool added;
    struct map_entry *entry = map_insert(children, pair_key(parent, function), &added);
    if (added) {
        entry->value = parents->len;
        vec_push(parents, parent);
    }
    return (uint32_t)entry->value;
}

static void assign_path(struct call_path *path, const struct cost_table *table, struct calls *calls,
                        struct map *children, place_parents *parents)
{
    vec_u32 common = { 0 };
    uint32_t owner = NO_FUNCTION, innermost = NO_FUNCTION;
    for (size_t step = 0; step < path->common.len; step++) {
        uint32_t id = function_at(path, step);
        enum call_fate fate = step ? call_at(calls, path, step)->fate : CALL_STAYED;
        if (fate == CALL_ABSORBED)
            continue;
        if (fate == CALL_MOVED) {
            path->start = path->common.items[step];
            path->place = 0;
            common.len = 0;
            owner = NO_FUNCTION;
        }
        path->place = place_below(children, parents, path->place, id);
        vec_push(&common, id);
        innermost = id;
        if (!(table->functions.items[id].flags & (FUNCTION_TASK | FUNCTION_LIBRARY)))
            owner = id;
    }
    path->owner = owner != NO_FUNCTION ? owner : innermost;
    vec_free(&path->common);
    path->common = common;
}

void ownership_assign(struct cost_table *table, place_parents *parents)
{
    AUTO(calls_free) struct calls calls = { 0 };
    double drift = rough_drift(table);
    drop_one_sided_functions(table);
    sum_calls(&calls, table, drift);
    for (int round = 0; round < MAX_BYPASS_ROUNDS && drop_bypassed_calls(&calls, table); round++)
        sum_calls(&calls, table, drift);
    decide_fates(&calls, table, drift);

    AUTO(map_free) struct map children = { 0 };
    vec_push(parents, 0);
    vec_for_each(path, &table->paths)
        assign_path(path, table, &calls, &children, parents);
}
