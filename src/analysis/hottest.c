/* Sums self and total cost by name. */
#include "analysis/hottest.h"

#include <math.h>

#include "base/alloc.h"

struct name_cost {
    int64_t self, total;
    uint32_t last_sample; /* + 1, so that recursion counts once */
};

static int compare_totals(const void *left, const void *right, void *display)
{
    const struct hot_entry *a = left, *b = right;
    return a->total != b->total ? COMPARE(b->total, a->total)
                                : display_compare_names(display, a->name, b->name);
}

static int compare_self(const void *left, const void *right, void *display)
{
    const struct hot_entry *a = left, *b = right;
    /* A large negative value matters as much as a large positive one. */
    int order = COMPARE(fabsl((long double)b->self), fabsl((long double)a->self));
    return order ? order : compare_totals(left, right, display);
}

void hottest_find(struct hottest *hottest, struct display *display)
{
    AUTO_FREE struct name_cost *costs = alloc_zeroed(display->names.len, sizeof(*costs));
    for (uint32_t sample = 0; sample < profile_sample_count(display->profile); sample++) {
        int64_t value = display_value(display, sample);
        if (!value)
            continue;
        hottest->total = value_add(hottest->total, value);
        struct path path = display_path(display, sample);
        for (size_t i = 0; i < path.len; i++) {
            struct name_cost *cost = &costs[path.names[i]];
            if (cost->last_sample != sample + 1)
                cost->total = value_add(cost->total, value);
            cost->last_sample = sample + 1;
        }
        struct name_cost *leaf = &costs[path.names[path.len - 1]];
        leaf->self = value_add(leaf->self, value);
    }

    for (uint32_t name = 0; name < display->names.len; name++) {
        struct hot_entry entry = { name, costs[name].self, costs[name].total };
        bool is_task = display_name(display, name)->role != NAME_FRAME;
        if (is_task ? entry.self != 0 : costs[name].last_sample != 0)
            vec_push(&hottest->functions, entry);
        if (is_task && costs[name].last_sample)
            vec_push(&hottest->tasks, entry);
    }
    if (hottest->functions.len)
        qsort_r(hottest->functions.items, hottest->functions.len, sizeof(struct hot_entry),
                compare_self, display);
    if (hottest->tasks.len)
        qsort_r(hottest->tasks.items, hottest->tasks.len, sizeof(struct hot_entry), compare_totals,
                display);
}

void hottest_free(struct hottest *hottest)
{
    vec_free(&hottest->functions);
    vec_free(&hottest->tasks);
}
