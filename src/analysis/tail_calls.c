/*
 * A function that ends in a tail call leaves the stack, and its callee seems to be called by its
 * caller. Where one side makes a call through a function and the other makes it directly, that
 * function may well be in both.
 */
#include "analysis/tail_calls.h"

#include <math.h>

#include "base/map.h"

#define LEAST_DROP 0.1 /* of the direct call's cost, since the machine's speed moves it too */
#define LEAST_ERRORS 3

struct direct_call {
    double cost[SIDE_COUNT];
};

static uint64_t call_key(uint32_t caller, uint32_t callee)
{
    return (uint64_t)caller << 32 | callee;
}

static bool is_cheaper_on(const struct cost_table *table, const double *cost, enum side side)
{
    double variance = cost_table_sampling_variance(table, !side, cost[!side]);
    return cost[!side] - cost[side] >
           fmax(LEAST_DROP * cost[!side],
                LEAST_ERRORS * sqrt(variance / (double)table->runs[!side]));
}

/* An interpreter keeps a function's frame until it returns. */
static void mark(struct function *function)
{
    if (!(function->flags & FUNCTION_INTERPRETED))
        function->flags |= FUNCTION_MAYBE_HIDDEN;
}

void tail_calls_mark(struct cost_table *table)
{
    AUTO(map_free) struct map index = { 0 };
    AUTO(vec_release) VEC(struct direct_call) calls = { 0 };
    vec_for_each(path, &table->paths) {
        for (size_t i = 1; i < path->len; i++) {
            bool added;
            struct map_entry *entry =
                map_insert(&index, call_key(path->functions[i - 1], path->functions[i]), &added);
            entry->value = added ? calls.len : entry->value;
            if (entry->value >= calls.len)
                vec_push(&calls, (struct direct_call){ 0 });
            for_each_side(side)
                calls.items[entry->value].cost[side] += path->cost[side];
        }
    }
    if (!calls.len)
        return;
    struct function *functions = table->functions.items;
    vec_for_each(path, &table->paths) {
        enum side side = path->cost[SIDE_NEW] > 0 ? SIDE_NEW : SIDE_BASE;
        for (size_t caller = 0, i = 1; i < path->len; i++) {
            if (functions[path->functions[i]].total[!side] == 0)
                continue;
            const struct map_entry *direct =
                i > caller + 1
                    ? map_find(&index, call_key(path->functions[caller], path->functions[i]))
                    : NULL;
            if (direct && is_cheaper_on(table, calls.items[direct->value].cost, side))
                while (++caller < i)
                    mark(&functions[path->functions[caller]]);
            caller = i;
        }
    }
}
