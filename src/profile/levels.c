/* Works on sorted series. */
#include "profile/levels.h"

#include <sys/param.h>

static int compare_series(const struct level *a, const struct level *b)
{
    return a->name != b->name   ? COMPARE(a->name, b->name)
           : a->unit != b->unit ? COMPARE(a->unit, b->unit)
                                : COMPARE(a->labels, b->labels);
}

bool levels_share_series(const struct level *a, const struct level *b)
{
    return compare_series(a, b) == 0;
}

struct placed_level {
    struct level level;
    size_t place;
};

/* Of two levels at one time, the one that was added later stays the later. */
static int compare_placed(const void *left, const void *right)
{
    const struct placed_level *a = left, *b = right;
    if (!levels_share_series(&a->level, &b->level))
        return compare_series(&a->level, &b->level);
    return COMPARE(a->level.time_ns, b->level.time_ns) ?: COMPARE(a->place, b->place);
}

void levels_sort(vec_level *levels)
{
    AUTO(vec_release) VEC(struct placed_level) placed = { 0 };
    for (size_t i = 0; i < levels->len; i++)
        vec_push(&placed, { levels->items[i], i });
    vec_sort(&placed, compare_placed);
    for (size_t i = 0; i < placed.len; i++)
        levels->items[i] = placed.items[i].level;
}

static void thin_to_steps(vec_level *levels, int64_t first_ns, uint64_t step_ns)
{
    struct level *all = levels->items;
    size_t kept = 0;
    for (size_t start = 0, end; start < levels->len; start = end) {
        bool is_first = !kept || !levels_share_series(&all[kept - 1], &all[start]);
        uint64_t step = ((uint64_t)all[start].time_ns - (uint64_t)first_ns) / step_ns;
        size_t lowest = start, highest = start;
        for (end = start; end < levels->len && levels_share_series(&all[start], &all[end]) &&
                          ((uint64_t)all[end].time_ns - (uint64_t)first_ns) / step_ns == step;
             end++) {
            lowest = all[end].value < all[lowest].value ? end : lowest;
            highest = all[end].value > all[highest].value ? end : highest;
        }
        for (size_t i = start; i < end; i++)
            if ((is_first && i == start) || i == lowest || i == highest || i == end - 1)
                all[kept++] = all[i];
    }
    levels->len = kept;
}

void levels_thin(vec_level *levels, size_t count)
{
    levels_sort(levels);
    int64_t first_ns = INT64_MAX, last_ns = INT64_MIN;
    vec_for_each(level, levels) {
        first_ns = MIN(first_ns, level->time_ns);
        last_ns = MAX(last_ns, level->time_ns);
    }
    uint64_t length_ns = (uint64_t)last_ns - (uint64_t)first_ns;
    for (size_t steps = count; steps && levels->len > count; steps /= 2)
        thin_to_steps(levels, first_ns, MIN(length_ns / steps, UINT64_MAX - 1) + 1);
}
