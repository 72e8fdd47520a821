/* Keeps a listing for each name, file and first line. */
#include "annotate/line_costs.h"

#include <math.h>

void listings_add(struct listings *listings, const struct display *display, struct path path,
                  size_t index, uint32_t sample, int64_t value)
{
    const struct frame *frame = display_path_frame(display, index);
    const uint32_t key[] = { path.names[index], frame->path, frame->start_line, frame->module };
    uint32_t id = interner_add(&listings->keys, key, sizeof(key));
    if (id == listings->all.len)
        vec_push(&listings->all, { path.names[index], frame });
    struct listing *listing = &listings->all.items[id];
    bool is_new, is_leaf = index + 1 == path.len;
    struct map_entry *place =
        map_insert(&listings->line_places, (uint64_t)id << 32 | frame->line, &is_new);
    if (is_new) {
        place->value = listing->lines.len;
        vec_push(&listing->lines, { frame->line });
    }
    cost_add(&listing->cost, sample, value, is_leaf);
    cost_add(&listing->lines.items[place->value].cost, sample, value, is_leaf);
}

static int compare_lines(const void *left, const void *right)
{
    return COMPARE(((const struct line_cost *)left)->line, ((const struct line_cost *)right)->line);
}

static int compare_listings(const void *left, const void *right)
{
    const struct listing *a = left, *b = right;
    int order = COMPARE(fabsl((long double)b->cost.total), fabsl((long double)a->cost.total));
    return order ? order : COMPARE(a->name, b->name);
}

void listings_sort(struct listings *listings)
{
    vec_sort(&listings->all, compare_listings);
    vec_for_each(listing, &listings->all)
        vec_sort(&listing->lines, compare_lines);
}

void listings_free(struct listings *listings)
{
    vec_for_each(listing, &listings->all)
        vec_free(&listing->lines);
    vec_free(&listings->all);
    interner_free(&listings->keys);
    map_free(&listings->line_places);
}

const struct cost *listing_cost_of(const struct listing *listing, uint32_t line)
{
    const struct line_cost *found = bsearch(&(struct line_cost){ line }, listing->lines.items,
                                            listing->lines.len, sizeof(*found), compare_lines);
    return found ? &found->cost : NULL;
}

uint32_t listing_first_line(const struct listing *listing)
{
    vec_for_each(each, &listing->lines)
        if (each->line)
            return each->line;
    return 0;
}

bool path_ends_within(const struct display *display, struct path path, size_t index)
{
    for (size_t i = path.len - 1; i > index; i--)
        if (!(display_path_frame(display, i)->flags & FRAME_INLINED))
            return false;
    return true;
}
