/* Sums calls by callee and caller. */
#include "profile/call_counts.h"

#include "base/alloc.h"
#include "base/map.h"

int call_counts_metric(const struct profile *profile)
{
    return profile_fact(profile, FACT_COUNTED) ? profile_find_metric(profile, METRIC_CALLS) : -1;
}

static int compare_counts(const void *left, const void *right, void *display)
{
    const struct call_count *a = left, *b = right;
    if (a->callee != b->callee)
        return COMPARE(b->callee_calls, a->callee_calls)
                   ?: display_compare_names(display, a->callee, b->callee);
    if (a->calls != b->calls || a->caller == NO_CALLER || b->caller == NO_CALLER)
        return COMPARE(b->calls, a->calls) ?: COMPARE(a->caller, b->caller);
    return display_compare_names(display, a->caller, b->caller);
}

void call_counts_list(struct display *display, vec_call_count *counts)
{
    int metric = call_counts_metric(display->profile);
    AUTO(map_free) struct map places = { 0 };
    AUTO_FREE int64_t *totals = alloc_zeroed(display->names.len, sizeof(*totals));
    for (uint32_t id = 0; metric >= 0 && id < profile_sample_count(display->profile); id++) {
        int64_t calls = profile_values(display->profile, id)[metric];
        if (calls <= 0)
            continue;
        struct path path = display_path(display, id);
        struct call_count edge = { path.names[path.len - 1], path.len > path.head_len + 1
                                                                 ? path.names[path.len - 2]
                                                                 : NO_CALLER };
        bool is_new;
        struct map_entry *place =
            map_insert(&places, (uint64_t)edge.callee << 32 | edge.caller, &is_new);
        if (is_new) {
            place->value = counts->len;
            vec_push(counts, edge);
        }
        counts->items[place->value].calls = value_add(counts->items[place->value].calls, calls);
        totals[edge.callee] = value_add(totals[edge.callee], calls);
    }
    vec_for_each(count, counts)
        count->callee_calls = totals[count->callee];
    if (counts->len)
        qsort_r(counts->items, counts->len, sizeof(*counts->items), compare_counts, display);
}

void call_counts_note_lack(struct profile *profile, const char *what)
{
    const char *earlier = profile_fact(profile, FACT_CALLS_LACKING);
    AUTO(buffer_free) struct buffer all = { 0 };
    buffer_printf(&all, "%s%s%s", earlier ?: "", earlier ? " " : "", what);
    profile_set_fact(profile, FACT_CALLS_LACKING, buffer_text(&all));
}
