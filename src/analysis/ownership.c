/*
 * A trail's owner is its innermost function that could be the cause of a change. That passes over
 * libraries and the kernel, which are the same code on both sides, and over calls that only one
 * side makes: an inlined or split-off function then stays part of its caller on both.
 * A function that only moved to another caller is cut loose from its callers.
 */
#include "analysis/ownership.h"

#include <math.h>

#include "analysis/statistics.h"
#include "base/alloc.h"
#include "base/map.h"

#define INLINED_REMAINDER 0.1 /* of a call's cost, which colder call sites may keep */
#define MOVED_SHARE 0.005     /* of the total: anything smaller comes and goes by chance */
#define NOTABLE_SHARE 0.01

enum call_fate {
    CALL_STAYED,
    CALL_ABSORBED, /* its cost belongs to the caller */
    CALL_MOVED,
};

struct call {
    uint32_t callee;
    double cost[SIDE_COUNT]; /* the new one at the base's speed */
    const struct trail *counted_in;
    enum call_fate fate;
};

/* What happened to the calls of one function. */
struct traffic {
    double only[SIDE_COUNT];   /* on calls that only this side makes */
    double excess[SIDE_COUNT]; /* by which calls cost markedly more on this side */
};

struct calls {
    VEC(struct call) list;
    struct map index;
};

/* Enough to tell a vanished call from a faster machine. The tests use a better one. */
static double rough_drift(const struct ledger *ledger)
{
    AUTO(vec_release) VEC(double) ratios = { 0 };
    vec_for_each(function, &ledger->functions) {
        double before = function->self[SIDE_BASE], after = function->self[SIDE_NEW];
        if (before > NOTABLE_SHARE * ledger->total[SIDE_BASE] &&
            after > NOTABLE_SHARE * ledger->total[SIDE_NEW])
            vec_push(&ratios, after / before);
    }
    if (!ledger->follows_speed || ratios.len < 2)
        return 1;
    vec_push(&ratios, 1);
    return median_low(ratios.items, ratios.len);
}

static struct call *call_at(struct calls *calls, const struct trail *trail, size_t depth)
{
    bool added;
    uint32_t callee = trail->functions[depth];
    struct map_entry *entry =
        map_insert(&calls->index, (uint64_t)trail->functions[depth - 1] << 32 | callee, &added);
    if (added) {
        entry->value = calls->list.len;
        vec_push(&calls->list, (struct call){ .callee = callee });
    }
    return &calls->list.items[entry->value];
}

static void sum_calls(struct calls *calls, const struct ledger *ledger, double drift)
{
    vec_for_each(trail, &ledger->trails) {
        for (size_t depth = 1; depth < trail->len; depth++) {
            struct call *call = call_at(calls, trail, depth);
            if (call->counted_in == trail)
                continue;
            call->counted_in = trail;
            call->cost[SIDE_BASE] += trail->cost[SIDE_BASE];
            call->cost[SIDE_NEW] += trail->cost[SIDE_NEW] / drift;
        }
    }
}

static bool is_only_on(const struct call *call, enum side side)
{
    return call->cost[!side] <= (side == SIDE_BASE ? INLINED_REMAINDER * call->cost[side] : 0);
}

static double marked_excess(const struct call *call, enum side side)
{
    double excess = call->cost[side] - call->cost[!side];
    return excess > call->cost[side] / 4 ? excess : 0;
}

static enum call_fate find_fate(const struct call *call, const struct traffic *traffic,
                                double least_move)
{
    for_each_side(side) {
        double moved = traffic->only[side];
        if (moved >= least_move && traffic->excess[!side] >= moved / 2 &&
            (is_only_on(call, side) || marked_excess(call, !side) >= moved / 8))
            return CALL_MOVED;
    }
    return is_only_on(call, SIDE_BASE) || is_only_on(call, SIDE_NEW) ? CALL_ABSORBED : CALL_STAYED;
}

static void decide_fates(struct calls *calls, const struct ledger *ledger)
{
    AUTO_FREE struct traffic *traffic = alloc_zeroed(ledger->functions.len, sizeof(*traffic));
    vec_for_each(call, &calls->list) {
        for_each_side(side) {
            traffic[call->callee].only[side] += is_only_on(call, side) ? call->cost[side] : 0;
            traffic[call->callee].excess[side] += marked_excess(call, side);
        }
    }
    double least_move = MOVED_SHARE * ledger->total[SIDE_BASE];
    vec_for_each(call, &calls->list)
        call->fate = find_fate(call, &traffic[call->callee], least_move);
}

static uint32_t place_below(struct map *children, place_parents *parents, uint32_t parent,
                            uint32_t function)
{
    bool added;
    struct map_entry *entry = map_insert(children, (uint64_t)parent << 32 | function, &added);
    if (added) {
        entry->value = parents->len;
        vec_push(parents, parent);
    }
    return (uint32_t)entry->value;
}

void ownership_assign(struct ledger *ledger, place_parents *parents)
{
    struct calls calls = { 0 };
    AUTO(map_free) struct map children = { 0 };
    sum_calls(&calls, ledger, rough_drift(ledger));
    decide_fates(&calls, ledger);
    vec_push(parents, 0);
    vec_for_each(trail, &ledger->trails) {
        uint32_t owner = NO_FUNCTION;
        for (size_t depth = 0; depth < trail->len; depth++) {
            uint32_t id = trail->functions[depth];
            unsigned flags = ledger->functions.items[id].flags;
            enum call_fate fate = depth ? call_at(&calls, trail, depth)->fate : CALL_STAYED;
            if (fate == CALL_ABSORBED)
                continue;
            if (fate == CALL_MOVED) {
                trail->start = depth;
                trail->place = 0;
                trail->common.len = 0;
                owner = NO_FUNCTION;
            }
            trail->place = place_below(&children, parents, trail->place, id);
            vec_push(&trail->common, id);
            if (!(flags & (FUNCTION_TASK | FUNCTION_LIBRARY)))
                owner = id;
        }
        trail->owner = owner != NO_FUNCTION ? owner : trail->common.items[trail->common.len - 1];
    }
    vec_free(&calls.list);
    map_free(&calls.index);
}
