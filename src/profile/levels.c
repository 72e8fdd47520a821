/* Works on sorted series. */
#include "profile/levels.h"

#include <sys/param.h>

#include "base/map.h"

static int compare_quantities(const struct level *a, const struct level *b)
{
    return COMPARE(a->name, b->name) ?: COMPARE(a->unit, b->unit);
}

bool levels_share_series(const struct level *a, const struct level *b)
{
    return compare_quantities(a, b) == 0 && a->labels == b->labels;
}

static int compare_by_time(const void *left, const void *right)
{
    const struct level *a = left, *b = right;
    return compare_quantities(a, b) ?: COMPARE(a->time_ns, b->time_ns);
}

static int compare_by_series(const void *left, const void *right)
{
    const struct level *a = left, *b = right;
    return a->labels != b->labels && !compare_quantities(a, b) ? COMPARE(a->labels, b->labels)
                                                               : compare_by_time(a, b);
}

struct placed_level {
    struct level level;
    size_t place;
};

typedef int level_order(const void *left, const void *right);

static int compare_placed(const void *left, const void *right, void *order)
{
    const struct placed_level *a = left, *b = right;
    return (*(level_order **)order)(&a->level, &b->level) ?: COMPARE(a->place, b->place);
}

/* Of two levels at one time, the one that was added later stays the later. */
static void sort_stably(vec_level *levels, level_order *order)
{
    AUTO(vec_release) VEC(struct placed_level) placed = { 0 };
    for (size_t i = 0; i < levels->len; i++)
        vec_push(&placed, { levels->items[i], i });
    if (placed.len)
        qsort_r(placed.items, placed.len, sizeof(*placed.items), compare_placed, (void *)&order);
    for (size_t i = 0; i < placed.len; i++)
        levels->items[i] = placed.items[i].level;
}

void levels_sort(vec_level *levels)
{
    sort_stably(levels, compare_by_series);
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

void levels_add_up(const vec_level *levels, vec_level *sums)
{
    AUTO(vec_release) vec_level sorted = { 0 };
    vec_append(&sorted, levels->items, levels->len);
    sort_stably(&sorted, compare_by_time);
    AUTO(map_free) struct map value_of_labels = { 0 };
    __int128 total = 0;
    vec_for_each(level, &sorted) {
        if (sums->len && compare_quantities(&sums->items[sums->len - 1], level)) {
            map_free(&value_of_labels);
            total = 0;
        }
        struct map_entry *own = map_insert(&value_of_labels, level->labels, NULL);
        total += (__int128)level->value - (int64_t)own->value;
        own->value = (uint64_t)level->value;
        if (sums->len && compare_by_time(&sums->items[sums->len - 1], level) == 0)
            sums->len--;
        vec_push(sums, { level->time_ns, (int64_t)MIN(MAX(total, INT64_MIN), INT64_MAX),
                         level->name, level->unit });
    }
}
